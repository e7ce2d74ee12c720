"""Warning a caller of the rows that a profile leaves out. A run has `rejected_rows` for that."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from amicus.text import printable

log = logging.getLogger(__name__)

_most_named = ContextVar("most_named", default=10)


def warn(path: str, bad_rows: Sequence[tuple[str, ...]]) -> None:
    name, most = printable(Path(path).name), _most_named.get()
    for table, key, reason in bad_rows[:most]:
        log.warning("%s: %s row %r is left out: %s", name, table, key, reason)
    if len(bad_rows) > most:
        log.warning("%s: rows left out: %d", name, len(bad_rows))


@contextmanager
def only_counted() -> Iterator[None]:
    """For a log that outlives a person's deletions: a row's key tells what they read."""
    token = _most_named.set(0)
    try:
        yield
    finally:
        _most_named.reset(token)
