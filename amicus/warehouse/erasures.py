"""The record of who is erased. It lies outside every warehouse, since nothing can rebuild it.

An erasure is a set of marks: digests of the ways in which the person's file may be met again.
Each erasure is one file, named by the digest of its content, so that any damage shows.
"""

import hashlib
import os
import tempfile
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from pathlib import Path

from amicus import home
from amicus.errors import FileError, writing_to
from amicus.userfile.parts import Parts, plain_name

# A scope, within which a key stands for one person, and a digest of their key or file.
Mark = tuple[str, str]

_ANYWHERE = "*"


def marks_of(scopes: Iterable[str], key: str, file: Parts) -> set[Mark]:
    """Mark a key in these scopes, and its file anywhere. The file may be gone."""
    names = [plain_name(file.path)]
    if file.inode:  # A move keeps these. The inode alone would not do: it is used again.
        names.append(f"{file.inode}:{file.modified}:{key}")
    of_key = _digest(os.fsencode(key))
    return {(scope, of_key) for scope in scopes} | {
        (_ANYWHERE, _digest(os.fsencode(name))) for name in names
    }


def is_erased(scopes: Iterable[str], key: str, file: Parts, marks: frozenset[Mark]) -> bool:
    return bool(marks) and not marks.isdisjoint(marks_of(scopes, key, file))


def load() -> frozenset[Mark]:
    """Return the marks of everyone who is erased."""
    return frozenset[Mark]().union(*_records().values())


def current() -> frozenset[Mark]:
    """As `load`, for a server: the records are read again only if one has come or gone."""
    return _loaded(home.erasures(), _names())


def add(marks: Collection[Mark]) -> None:
    """Record an erasure, as one with any earlier one of the same person."""
    earlier = _sharing(marks)
    path = _write(set(marks).union(*earlier.values()))
    _delete(earlier.keys() - {path})


def remove(marks: Collection[Mark]) -> bool:
    """Take back the erasure that has any of these marks. False if there is none."""
    _delete(found := _sharing(marks))
    return bool(found)


def follow(old_scope: str, new_scope: str) -> None:
    """Make the erasures of a source hold at the place that it was moved to."""
    _extend({mark: (new_scope, mark[1]) for mark in load() if mark[0] == old_scope})


def widen(scopes: Collection[str], warehouse: str, erased: Mapping[str, Parts]) -> None:
    """Make the erasures of these files, by key, hold for any folder that this warehouse reads."""
    _extend(
        {
            mark: (warehouse, _digest(os.fsencode(key)))
            for key, file in erased.items()
            for mark in marks_of(scopes, key, file)
        }
    )


def _extend(implied: dict[Mark, Mark]) -> None:
    """To each erasure that has one of these marks, add the mark that follows from it."""
    for path, marks in _sharing(implied).items():
        if new := {implied[mark] for mark in marks if mark in implied} - marks:
            _write(marks | new)
            _delete([path])


@lru_cache(maxsize=1)
def _loaded(folder: Path, names: frozenset[str]) -> frozenset[Mark]:
    return load()


def _names() -> frozenset[str]:
    try:
        names = os.listdir(home.erasures())  # noqa: PTH208
    except FileNotFoundError:
        return frozenset()
    except OSError as error:
        raise FileError(home.erasures(), str(error.strerror).lower()) from error
    return frozenset(name for name in names if not name.startswith("."))


def _records() -> dict[Path, set[Mark]]:
    records, folder, names = {}, home.erasures(), _names()
    for path in (folder / name for name in names):
        try:
            content = path.read_bytes()
        except OSError as error:
            if _names() != names:
                return _records()  # Another process has just replaced it.
            raise FileError(path, str(error.strerror).lower()) from error
        if _digest(content) != path.name:
            remedy = "restore it from a backup, or delete it and repeat the erasure"
            raise FileError(path, f"this record of an erasure is damaged; {remedy}")
        lines = map(str.split, content.decode().splitlines())
        records[path] = {(scope, digest) for scope, digest in lines}
    return records


def _sharing(marks: Collection[Mark]) -> dict[Path, set[Mark]]:
    wanted = set(marks)
    return {path: found for path, found in _records().items() if not found.isdisjoint(wanted)}


def _write(marks: set[Mark]) -> Path:
    content = "".join(f"{scope} {digest}\n" for scope, digest in sorted(marks)).encode()
    folder = home.private_folder(home.erasures())
    with writing_to(folder):
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".", delete=False) as draft:
            draft.write(content)
            draft.flush()
            os.fsync(draft.fileno())
        path = Path(draft.name).replace(folder / _digest(content))
        _sync(folder)
        _sync(folder.parent)
    return path


def _delete(paths: Iterable[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
        _sync(path.parent)


def _sync(folder: Path) -> None:
    """Make the folder's list of names outlast a power cut. Windows cannot open a folder."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
