"""Digests of code, so that nobody has to remember to raise a version number."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from amicus import sql

PACKAGE = Path(__file__).parent

# Our code that decides results. Queries and the catalog's rows are digested as a pipeline's values.
_DECIDES_RESULTS = (
    *(PACKAGE / folder for folder in ("catalog", "engine", "profile", "userfile")),
    PACKAGE / "profile" / "gpt2_tokens.txt",
    PACKAGE / "text.py",
    PACKAGE / "times.py",
    sql.ROOT / "macros.sql",
)
# The exceptions in those folders, which only find, lock or store. A new or renamed file there
# counts until it is listed here, so a mistake costs a rebuild and never leaves a stale result.
ONLY_STORES = tuple(
    PACKAGE / "userfile" / name
    for name in ("choosing.py", "copies.py", "parts.py", "publish.py", "visit.py")
)


def digest(*parts: object) -> str:
    """Digest plain values, whose `repr` is the same in every process and version of Python."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def our_files() -> list[Path]:
    """List the files of this package that decide results."""
    return [file for file in _files_in(_DECIDES_RESULTS) if file not in ONLY_STORES]


@cache
def ours() -> str:
    """Digest the code of this package that decides results."""
    return _digest_files(our_files())


@cache
def of(*paths: Path) -> str:
    """Digest these files, and all the code in these folders."""
    return _digest_files(_files_in(paths))


def _files_in(paths: Iterable[Path]) -> list[Path]:
    """A path that does not exist is kept, so that reading it fails."""
    files = []
    for path in paths:
        if path.is_dir():
            code = (file for file in path.rglob("*") if file.suffix in (".py", ".sql"))
            files += sorted(filter(Path.is_file, code))
        else:
            files.append(path)
    return files


def _digest_files(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()[:32]
