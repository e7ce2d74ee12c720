"""How a run tells whoever started it how far it has come."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

_File = TypeVar("_File")

Progress = Callable[[str, int, int], None]  # Takes what is being done, the files done, and all.


def unwatched(what: str, done: int, total: int) -> None:
    """For a run whose progress nobody is shown."""


def counted(files: Iterable[_File], what: str, total: int, progress: Progress) -> Iterator[_File]:
    for done, file in enumerate(files, start=1):
        progress(what, done, total)
        yield file
