"""Finding the files of a source, and naming each by its `user_key`. No file is opened."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from amicus import home
from amicus.errors import FileError, InvalidInputError
from amicus.settings import Settings
from amicus.userfile.parts import (
    UNPACK_ARCHIVES,
    Parts,
    is_archive,
    is_database,
    key_of,
    parts_of,
    plain_name,
)
from amicus.warehouse import erasures
from amicus.warehouse.locating import scopes_of

_MANY_USERS = 10  # To lose, before a source that still has some is taken for unmounted.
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


@dataclass(frozen=True)
class Scan:
    """Its mappings are by `user_key`, in order."""

    files: dict[str, Parts]
    erased: dict[str, Parts]
    unreadable_folders: dict[str, str]  # With the cause.
    passed_over: int  # Databases and archives, the erased included.
    archives: int


@dataclass
class _Listing:
    unreadable_folders: dict[str, str] = field(default_factory=dict)
    seen: int = 0  # Every database in each of its forms, and every archive.
    archives: int = 0


def scan(settings: Settings, *, must_be_readable: bool = True) -> Scan:
    """Search a folder for databases at any depth. Links to folders are not followed.

    A source that has only packed files, or only archives, is refused with the remedy.
    """
    source, listing = settings.path(), _Listing()
    if not source.exists():
        raise FileError(source, "no such file or folder")
    is_backup, real = not settings.write_back, source.resolve()
    if real.is_dir():
        found = list(_walk(source, settings.exclude, is_backup, listing))
    else:
        listing.seen, listing.archives = 1, is_archive(real.name)
        name = plain_name(str(real))
        parts = None if listing.archives else parts_of(name, is_backup=is_backup)
        found = [(False, plain_name(real.name), parts)]

    files, erased = _by_key(found), {}
    if marks := erasures.load():
        scopes = scopes_of(settings)
        erased = {k: f for k, f in files.items() if erasures.is_erased(scopes, k, f, marks)}
        files = {key: file for key, file in files.items() if key not in erased}
    if must_be_readable and not (files or erased):
        if any(parts is None for *_, parts in found) and not listing.archives:
            remedy = "`amicus run`, `plan` and `serve` read them with --no-write-back"
            raise FileError(source, f"packed files cannot be written to; {remedy}")
        if listing.archives:
            raise FileError(source, f"holds no database that we can read; {UNPACK_ARCHIVES}")
    passed_over = listing.seen - len(files)
    return Scan(files, erased, listing.unreadable_folders, passed_over, listing.archives)


def find_user(settings: Settings, found: Scan) -> Parts:
    """Find the file of `settings.user`, among those that a run lists."""
    if settings.user is None or settings.user not in found.files:
        example = next((f", such as {key!r}" for key in found.files), "")
        raise InvalidInputError(
            f"no user {settings.user!r} in {settings.source};"
            f" a user is a file's path within the source{example}"
        )
    return found.files[settings.user]


def why_unmounted(before: int, gone: int, left: int) -> str | None:
    """Judge a source by how many users it had, how many of those have gone, and how many it has."""
    if gone and (not left or (gone >= _MANY_USERS and 2 * gone > before)):
        return f"{gone:,} of its {before:,} users have gone, so it is taken for unmounted"
    return None


def is_key(key: str) -> bool:
    """Whether the text could be a key. No other is ever made into a path."""
    return "\0" not in key and {"", ".", ".."}.isdisjoint(key.split("/"))


def would_list(key: str, exclude: Sequence[str]) -> bool:
    """Whether a scan lists a plain file of this key, as far as names decide it."""
    *folders, name = key.split("/")
    prefixes = ["".join(f"{each}/" for each in folders[:n]) for n in range(len(folders) + 1)]
    places = zip(prefixes, (*folders, name), strict=True)
    is_plain = is_key(key) and is_database(name) and name == plain_name(name)
    return is_plain and not any(
        _is_passed_over(prefix, part, prefix != prefixes[-1], exclude) for prefix, part in places
    )


def _by_key(found: list[tuple[bool, str, Parts | None]]) -> dict[str, Parts]:
    """List each file once. A link gives way to its file."""
    files, seen = dict[str, Parts](), set[tuple[int, int]]()
    for _, name, parts in sorted(found, key=lambda each: each[:2]):
        if parts and not (parts.inode and (parts.device, parts.inode) in seen):
            seen.add((parts.device, parts.inode))
            key = key_of(name)
            while key in files:
                key += "~"  # Two names can be spelled alike.
            files[key] = parts
    return {key: files[key] for key in sorted(files)}


def _walk(
    source: Path, exclude: Sequence[str], is_backup: bool, listing: _Listing
) -> Iterator[tuple[bool, str, Parts | None]]:
    """Give each database: whether it is a link, its plain path within the source, and its parts."""
    ours = set(map(str, (home.root(), home.sources(), home.demo(), home.dagster())))
    pending = [(str(source.resolve()), "")]
    while pending:
        folder, prefix = pending.pop()
        try:
            with os.scandir(folder) as entries:
                is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        except OSError as error:
            if not prefix:
                raise FileError(source, str(error.strerror).lower()) from error
            listing.unreadable_folders[key_of(prefix)] = str(error.strerror).lower()
            continue
        folder, paths = folder.rstrip("/"), set[str]()
        for name in is_folder:
            path = f"{folder}/{name}"
            if path in ours:
                continue
            is_wanted = not _is_passed_over(prefix, name, is_folder[name], exclude)
            if not is_folder[name]:
                if is_database(name):
                    listing.seen += 1
                    paths.update([path] if is_wanted else [])
                elif is_archive(name):
                    listing.seen += 1
                    listing.archives += is_wanted
                else:
                    paths.add(path)  # It may be a journal.
            elif is_wanted:
                pending.append((path, f"{prefix}{name}/"))
            else:
                inside = (each for *_, names in os.walk(path) for each in names)
                listing.seen += sum(map(is_database, inside))
        for path in {plain_name(path) for path in paths if is_database(path)}:
            parts = parts_of(path, is_backup=is_backup, exists=paths.__contains__)
            is_link = parts is not None and plain_name(parts.path) != path
            yield is_link, prefix + path.rpartition("/")[2], parts


def _is_passed_over(prefix: str, name: str, is_folder: bool, exclude: Sequence[str]) -> bool:
    return bool(
        (_SYSTEM_FOLDER if is_folder else _SYSTEM_FILE).fullmatch(name)
        or _CONFLICT_COPY.search(name)
        or (exclude and any(_matches(prefix + name, glob) for glob in exclude))
    )


def _matches(name: str, glob: str) -> bool:
    """A glob stands for a path within the source, or for a name at any depth."""
    glob, last = glob.rstrip("/"), name.rpartition("/")[2]
    return fnmatchcase(name, glob.removeprefix("./")) or fnmatchcase(last, glob.removeprefix("**/"))
