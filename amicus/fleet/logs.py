"""A run reports through `logging`. The CLI and Dagster each listen, and show it their own way."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

_File = TypeVar("_File")

log = logging.getLogger("amicus.fleet")
progress = logging.getLogger("amicus.progress")
progress.setLevel(logging.INFO)
progress.propagate = False


def reported(what: str, files: Iterable[_File], total: int) -> Iterator[_File]:
    """Log each file as it passes. A record's `args` are `what`, the files done, and `total`."""
    for done, file in enumerate(files, start=1):
        progress.info("%s: %d of %d files", what, done, total)
        yield file


@contextmanager
def listening(logger: logging.Logger, hear: Callable[[Any], None]) -> Iterator[None]:
    """Pass this thread's records to `hear`, as well as to the logger's handlers."""
    thread = threading.get_ident()

    def overhear(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            hear(record)
        return True

    logger.addFilter(overhear)
    try:
        yield
    finally:
        logger.removeFilter(overhear)
