"""Finding the files of a source, and naming each by its `user_key`."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from amicus import home
from amicus.errors import FileError
from amicus.sqlite.connection import Connection


@dataclass
class Scan:
    files: dict[str, str] = field(default_factory=dict)  # `user_key` to real path.
    unreadable_folders: dict[str, str] = field(default_factory=dict)  # Relative path to cause.


def require_source(source: Path) -> None:
    """A folder, or a user.db. Nothing is created or changed."""
    if not source.is_dir():
        with Connection.to_read(str(source)) as connection:
            connection.require_user_file()


def scan(source: Path) -> Scan:
    """A folder is searched for `*.db` at any depth. Links to folders are not followed."""
    if not source.exists():
        raise FileError(source, "no such file or folder")
    real = source.resolve()
    if not real.is_dir():
        return Scan({_key(real.name): str(real)})

    found = Scan()
    ours = {str(home.sources()), str(home.dagster())}
    pending = [(str(real), "")]
    while pending:
        folder, prefix = pending.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            if not prefix:
                raise FileError(source, str(error.strerror).lower()) from error
            found.unreadable_folders[_key(prefix)] = str(error.strerror).lower()
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if entry.path not in ours:
                    pending.append((entry.path, f"{prefix}{entry.name}/"))
            elif entry.name.endswith(".db") and not _is_left_by_the_system(entry.name):
                path = os.path.realpath(entry) if entry.is_symlink() else entry.path
                found.files[_key(prefix + entry.name)] = path
    found.files = dict(sorted(found.files.items()))
    return found


def _is_left_by_the_system(name: str) -> bool:
    """macOS's attributes of a copied file, and Windows' thumbnails."""
    return name.startswith("._") or name.lower() in (
        "thumbs.db",
        "ehthumbs.db",
        "ehthumbs_vista.db",
    )


def _key(relative_path: str) -> str:
    # A name need not be UTF-8, and a key in a table must.
    return os.fsencode(relative_path).decode(errors="backslashreplace")
