"""Filling a folder with sample users.

One process writes at a time. Its scratch folder is there from before the first file until after
the last, so one that is left behind tells of an interrupted try.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from amicus import times
from amicus.demo import ownership
from amicus.demo.app_file import new_app_file
from amicus.demo.people import history_of
from amicus.errors import FileError, InvalidInputError

DEFAULT_USERS = 25

_LOCK = ".amicus-demo.lock"
_SCRATCH = ".amicus-demo-unfinished"
_OUR_NAME = re.compile(r"user-\d{5,}\.db")
_EARLIEST_YEAR = 1980  # Histories reach back years, and not every platform has times before 1970.


def generate(
    folder: Path,
    users: int,
    *,
    as_of: datetime,
    seed: int = 0,
    opt_outs: bool = False,
    progress: Callable[[], None] | None = None,
) -> list[Path]:
    """Write one file for each user, in place of any earlier sample, calling `progress` after each.

    User 1 has a full profile, user 2 is a newcomer and user 3 a free-tier reader. With `opt_outs`,
    a few have turned Amicus off. What a file holds does not depend on `users`. A folder that has
    any other database in it is refused, and left as it is.
    """
    as_of = times.resolve(as_of)
    if users < 1:
        raise InvalidInputError(f"the number of users must be 1 or more, not {users}")
    if as_of.year < _EARLIEST_YEAR:
        raise InvalidInputError(f"sample data needs a time in {_EARLIEST_YEAR} or later")
    paths = _paths(folder, users)
    with _translated(folder):
        ownership.require_only_ours(folder, paths)
        with _lock(folder):
            _fill(folder, paths, as_of, seed, opt_outs, progress)
    return paths


def ensure(folder: Path) -> Path:
    """Give `folder` sample users as of now, unless it has users already. Returns `folder`."""
    with _translated(folder):
        if _needs_users(folder):
            paths = _paths(folder, DEFAULT_USERS)
            ownership.require_only_ours(folder, paths)
            with _lock(folder):
                if _needs_users(folder):  # Whoever held the lock may have made them.
                    _fill(folder, paths, times.resolve(None), seed=0, opt_outs=False, progress=None)
    return folder


def _paths(folder: Path, users: int) -> list[Path]:
    return [folder / f"user-{number:05}.db" for number in range(1, users + 1)]


def _needs_users(folder: Path) -> bool:
    # In this order: once a file has been seen, no scratch folder means that its writer finished.
    return not any(ownership.databases(folder)) or (folder / _SCRATCH).exists()


def _lock(folder: Path) -> FileLock:
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / _LOCK)


def _fill(
    folder: Path,
    paths: list[Path],
    as_of: datetime,
    seed: int,
    opt_outs: bool,
    progress: Callable[[], None] | None,
) -> None:
    draft = folder / _SCRATCH / "draft"
    draft.parent.mkdir(exist_ok=True)
    _remove(draft)
    for number, path in enumerate(paths, start=1):
        with new_app_file(draft) as con:
            history_of(number, seed, as_of, opt_outs).write(con)
            ownership.mark(con)
        _remove(path)
        draft.rename(path)
        if progress:
            progress()
    for path in set(folder.iterdir()).difference(paths):
        # A sample file under another name is a copy that someone chose to keep.
        if _OUR_NAME.fullmatch(path.name) and ownership.is_ours(path):
            _remove(path)
    draft.parent.rmdir()


def _remove(database: Path) -> None:
    # The database goes last: without it, nothing shows that its WAL is ours.
    for path in (*ownership.sidecars(database), database):
        path.unlink(missing_ok=True)


@contextmanager
def _translated(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(error.filename or folder, str(error.strerror or error).lower()) from error
