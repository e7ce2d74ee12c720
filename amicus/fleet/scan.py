"""Finding the files of a source, and naming each by its `user_key`."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from amicus import home
from amicus.errors import FileError, InvalidInputError
from amicus.settings import Settings
from amicus.sqlite.on_disk import real_path
from amicus.userfile.copies import GZIP
from amicus.warehouse import erasures
from amicus.warehouse.manifest import Entry, Manifest

_DATABASES = (".db", f".db{GZIP}")
_SYSTEM_FOLDER = re.compile(
    r"\..*|lost\+found|@eaDir|#recycle|#snapshot|\$RECYCLE\.BIN|System Volume Information|__MACOSX",
    re.IGNORECASE | re.DOTALL,
)
# macOS's attributes of a copied file, and Windows' thumbnails.
_SYSTEM_FILE = re.compile(r"\._.*|(eh)?thumbs(_vista)?\.db", re.IGNORECASE)
# As Syncthing, Dropbox, Nextcloud, ownCloud, Seafile and Synology Drive name them.
_CONFLICT_COPY = re.compile(
    r"\.sync-conflict-\d|\(.*(conflicted copy|case conflict|SFConflict).*\)"
    r"|_conflict-\d{8}|-\d{4}_\w*Conflict\b",
    re.IGNORECASE,
)


@dataclass
class Scan:
    files: Manifest = field(default_factory=dict)  # None of them has been opened.
    unreadable_folders: list[Entry] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)  # Files and folders.
    erased: dict[str, str] = field(default_factory=dict)  # Paths by key. They are passed over too.

    def count_passed_over(self) -> int:
        """Count the databases that were passed over, those in folders included."""
        inside = (name for top in self.passed_over for *_, names in os.walk(top) for name in names)
        count = sum(name.endswith(_DATABASES) for name in (*self.passed_over, *inside))
        return count + len(self.erased)


def scan(settings: Settings) -> Scan:
    """Search a folder for `*.db` at any depth. Links to folders are not followed."""
    source, found = settings.path(), Scan()
    if not source.exists():
        raise FileError(source, "no such file or folder")
    real = source.resolve()
    paths = _walk(source, settings.exclude, found) if real.is_dir() else [(real.name, str(real))]
    seen: set[str] = set()
    listed = [(name, path, file_at(key_of(name.removesuffix(GZIP)), path)) for name, path in paths]
    marks, scopes = erasures.load(), erasures.scopes_of(source, settings.warehouse)
    for name, path, file in sorted(listed, key=lambda each: _precedence(*each)):
        plain, inode = name.removesuffix(GZIP), file.identity.rpartition("/")[0]
        if inode in seen or plain in seen or (name != plain and settings.write_back):
            found.passed_over.append(path)
            continue
        seen |= {inode, plain} - {""}
        while file.user_key in found.files or file.user_key in found.erased:
            file.user_key += "~"  # Two names can be spelled alike.
        if marks and not marks.isdisjoint(erasures.marks_of(scopes, file.user_key, file.path)):
            found.erased[file.user_key] = file.path
        else:
            found.files[file.user_key] = file
    has_packed = any(path.endswith(GZIP) for path in found.passed_over)
    if has_packed and settings.write_back and not (found.files or found.erased):
        remedy = "`amicus run` and `amicus serve` read them with --no-write-back"
        raise FileError(source, f"gzipped files cannot be written to; {remedy}")
    found.files = dict(sorted(found.files.items()))
    return found


def find_user(settings: Settings, found: Scan | None = None) -> Entry:
    """Find the file of `settings.user`, among those that a run lists."""
    files = (found or scan(settings)).files
    if settings.user is None or settings.user not in files:
        example = next((f", such as {key!r}" for key in files), "")
        raise InvalidInputError(
            f"no user {settings.user!r} in {settings.source};"
            f" a user is a file's path within the source{example}"
        )
    return files[settings.user]


def file_at(user_key: str, path: str) -> Entry:
    real = real_path(path)
    try:
        found = os.stat(real)  # noqa: PTH116 - runs for every file of a fleet
    except OSError:
        return Entry(user_key, real)  # Opening it will name the cause.
    name = key_of(real.rpartition(os.sep)[2])  # An inode alone may be used again.
    identity = f"{found.st_dev}/{found.st_ino}/{name}"
    return Entry(user_key, real, identity, found.st_size, found.st_mtime_ns)


def _precedence(name: str, path: str, file: Entry) -> tuple[object, ...]:
    """A link gives way to its file. Of `a.db` and `a.db.gz`, the older gives way."""
    return path != file.path, name.removesuffix(GZIP), -file.modified, name


def _walk(source: Path, exclude: Sequence[str], found: Scan) -> Iterator[tuple[str, str]]:
    """Give each database's path within the source, and in full."""
    ours = set(map(str, (home.root(), home.sources(), home.demo(), home.dagster())))
    pending = [(str(source.resolve()), "")]
    while pending:
        folder, prefix = pending.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            if not prefix:
                raise FileError(source, str(error.strerror).lower()) from error
            found.unreadable_folders.append(
                Entry(key_of(prefix), error=str(error.strerror).lower())
            )
            continue
        for entry in entries:
            is_folder, name = entry.is_dir(follow_symlinks=False), prefix + entry.name
            if entry.path in ours or not (is_folder or name.endswith(_DATABASES)):
                continue
            if (
                (_SYSTEM_FOLDER if is_folder else _SYSTEM_FILE).fullmatch(entry.name)
                or _CONFLICT_COPY.search(entry.name)
                or any(_matches(name, glob) for glob in exclude)
            ):
                found.passed_over.append(entry.path)
            elif is_folder:
                pending.append((entry.path, f"{name}/"))
            else:
                yield name, entry.path


def _matches(name: str, glob: str) -> bool:
    """A glob stands for a path within the source, or for a name at any depth."""
    glob, last = glob.rstrip("/"), name.rpartition("/")[2]
    return fnmatchcase(name, glob.removeprefix("./")) or fnmatchcase(last, glob.removeprefix("**/"))


def key_of(relative_path: str) -> str:
    # A name need not be UTF-8, and a key in a table must.
    return os.fsencode(relative_path).decode(errors="backslashreplace")
