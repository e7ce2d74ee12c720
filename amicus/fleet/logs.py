"""A run reports through `logging`. The CLI and Dagster each listen, and show it their own way."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import cast

log = logging.getLogger("amicus.fleet")
progress = logging.getLogger("amicus.progress")
progress.setLevel(logging.INFO)
progress.propagate = False


def report_progress(what: str, done: int, total: int) -> None:
    progress.info("%s: %d of %d files", what, done, total)


@contextmanager
def listening(logger: logging.Logger, hear: Callable[[logging.LogRecord], None]) -> Iterator[None]:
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


def counts(record: logging.LogRecord) -> tuple[str, int, int]:
    """Unpack a record of progress: what is being done, how many files are done, and of how many."""
    return cast(tuple[str, int, int], record.args)
