"""What a step is given, besides its input tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple, Protocol, TypeVar

import polars as pl

from amicus.profile.request import Request

Frames = Mapping[str, pl.DataFrame]
_Batch = TypeVar("_Batch")
_Result = TypeVar("_Result")


class Mapper(Protocol):
    """`map`, or a pool's version of it."""

    def __call__(
        self, function: Callable[[_Batch], _Result], batches: Iterable[_Batch], /
    ) -> Iterator[_Result]: ...


class Context(NamedTuple):
    request: Request
    # Opens a pool for the work of that many files, if they are worth one.
    workers: Callable[[int], AbstractContextManager[Mapper]] = lambda files: nullcontext(map)
    # The step's own rows for these users, by the same code and rules at an earlier `as_of`.
    earlier: Callable[[], pl.DataFrame] | None = None
