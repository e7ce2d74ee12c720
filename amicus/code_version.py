"""Digests of code, so that nobody has to remember to raise a version number."""

import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent

_SUFFIXES = (".py", ".sql")


def digest(*parts: object) -> str:
    """Digest plain values, whose `repr` is the same in every process and version of Python."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


@cache
def of(*paths: Path) -> str:
    """Digest the bytes of these files, and of all the code in these folders."""
    files = (file for path in paths for file in (path, *sorted(path.rglob("*"))))
    code = (file.read_bytes() for file in files if file.suffix in _SUFFIXES and file.is_file())
    return hashlib.sha256(b"\0".join(code)).hexdigest()[:32]
