"""Giving a warehouse its one `as_of`, and finding the users and the tables that are then due."""

from datetime import datetime

from amicus.engine.pipeline import Pipeline
from amicus.engine.runner import Tables
from amicus.engine.tables import tables_of
from amicus.warehouse.store import Warehouse
from amicus.warehouse.tables import SNAPSHOTS


def set_time(warehouse: Warehouse, pipeline: Pipeline, as_of: datetime) -> None:
    """Mark the users whose results may differ at `as_of`, or under this pipeline.

    Call it before an extraction is committed, while it still shows which raw tables have changed.
    """
    metadata, tables, now = warehouse.metadata, tables_of(pipeline), int(as_of.timestamp())
    is_new_pipeline = pipeline.version != metadata.version
    follows_clock = now != metadata.as_of and any(table.follows_clock for table in tables.values())
    # Everyone gets a row of `user_months` for a new month.
    is_new_month = (as_of.year, as_of.month) != (metadata.time.year, metadata.time.month)
    is_all = is_new_pipeline or now < metadata.as_of or follows_clock or is_new_month
    due = {key: user for key, user in warehouse.users().items() if is_all or user.is_due(now)}
    if due or is_all:
        metadata.revision += 1
    for key, user in due.items():
        changed_in = metadata.revision if is_new_pipeline else user.changed_in
        due[key] = user._replace(
            changed_in=changed_in, outdated_in=metadata.revision, valid_until=None
        )
    metadata.as_of, metadata.version = now, pipeline.version
    warehouse.remember(warehouse.manifest | due, warehouse.visits)
    unaffected = [] if is_new_pipeline else _unaffected(warehouse, tables)
    warehouse.mark_current([*tables.extracted, SNAPSHOTS, *unaffected])


def _unaffected(warehouse: Warehouse, tables: Tables) -> list[str]:
    """List the tables that were current, and that neither the clock nor a changed table reaches."""
    same = warehouse.as_committed()
    timeless = (name for name in tables if not tables.depends_on_clock(name))
    return [name for name in timeless if all(each.name in same for each in tables.upstream([name]))]
