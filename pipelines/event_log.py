"""Making Dagster's SQLite event log quick enough for a run that takes seconds.

For each event it builds an engine, compiles the statement, opens the file and checkpoints it.
That is a third of a rerun. The files, their format and their durability stay Dagster's own.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial

import dagster as dg
import sqlalchemy
from dagster._core.storage.event_log.sqlite.sqlite_event_log import (
    INDEX_SHARD_NAME,
    SqliteEventLogStorage,
)
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS


@contextmanager
def kept_open(instance: dg.DagsterInstance) -> Iterator[None]:
    """Any other kind of storage is left alone."""
    log = instance.event_log_storage
    if type(log) is not SqliteEventLogStorage:
        yield
        return

    with ExitStack() as stack:

        @cache
        def engine(shard: str) -> sqlalchemy.Engine:
            with SqliteEventLogStorage.run_connection(log, shard):
                pass  # Dagster creates the shard's tables.
            options = {"timeout": SQLITE_BUSY_TIMEOUT_SECONDS}
            kept = sqlalchemy.create_engine(log.conn_string_for_shard(shard), connect_args=options)
            stack.callback(kept.dispose)
            return kept

        def connect(run_id: str) -> object:
            return engine(run_id).begin()

        methods = {
            "run_connection": connect,
            "index_connection": partial(connect, INDEX_SHARD_NAME),
        }
        for name, method in methods.items():
            setattr(log, name, method)
            stack.callback(delattr, log, name)
        yield
