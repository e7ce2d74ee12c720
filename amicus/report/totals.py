"""`fleet_totals`: a row for each day that had a run. It is the one table that cannot be rebuilt.

So it is kept whatever code, rules or manifest made it, and is never overwritten unread.
"""

from datetime import UTC, datetime

import polars as pl

from amicus import times
from amicus.fleet.building import build
from amicus.fleet.opening import Fleet
from amicus.fleet.warehouse import Warehouse
from amicus.fleet.workspace import Workspace
from amicus.report import queries

NAME = "fleet_totals"
INPUTS = tuple(table for table in queries.inputs_of("totals") if table != "last_run")

_OF_PEOPLE = ("thin", "shortened", "median_tokens", "askers_30_days", "queries_30_days")
SCHEMA = pl.Schema(
    {"run_day": pl.Date(), "is_live": pl.Boolean()}
    | dict.fromkeys(("users", "opted_out", "failed", "deferred", "profiles"), pl.Int64())
    | dict.fromkeys((*_OF_PEOPLE, "rows_left_out"), pl.Int64())
)


def record(fleet: Fleet) -> None:
    """A later run on a day replaces the day's row, but one dated by hand never replaces a live one.

    Otherwise a try with last week's `as_of` would put today's files in place of last week's.
    """
    build(fleet, *INPUTS)
    today, earlier = _row(fleet), stored(fleet.workspace)
    if earlier is None:
        _set_aside(fleet)
        earlier = SCHEMA.to_frame()
    rows = (
        pl.concat([earlier, today], how="diagonal_relaxed")
        .sort("run_day", "is_live", maintain_order=True)
        .unique("run_day", keep="last", maintain_order=True)
    )
    fleet.warehouse.store(NAME, [rows.lazy()], {})


def stored(workspace: Workspace) -> pl.DataFrame | None:
    """No rows before the first run, and None if the table is damaged."""
    # The warehouse's own warning promises to build a damaged table again.
    warehouse = Warehouse(workspace, warn=lambda warning: None)
    if table := warehouse.get(NAME):
        return pl.concat([SCHEMA.to_frame(), table.read()], how="diagonal_relaxed")
    return None if warehouse.path(NAME).exists() else SCHEMA.to_frame()


def forget(workspace: Workspace) -> None:
    with workspace.claimed(on_wait=lambda message: None):
        (workspace.warehouse / f"{NAME}.parquet").unlink(missing_ok=True)


def _row(fleet: Fleet) -> pl.DataFrame:
    as_of = datetime.fromtimestamp(fleet.manifest.latest.as_of, UTC)
    given = {"last_run": queries.last_run(fleet.outcome())}
    row = queries.run("totals", fleet.warehouse, given, as_of)
    # A run on the clock may end after midnight.
    is_on_the_clock = fleet.manifest.latest.run == fleet.run and not fleet.options.as_of
    is_live = is_on_the_clock or as_of.date() == times.resolve(None).date()
    return row.with_columns(
        # A total over one person is about that person, and would outlast their opting out.
        pl.when(pl.col("profiles") != 1).then(pl.col(_OF_PEOPLE)),
        run_day=as_of.date(),
        is_live=is_live,
    ).select(SCHEMA.names())


def _set_aside(fleet: Fleet) -> None:
    path = fleet.warehouse.path(NAME)
    kept = fleet.workspace.folder / f"{NAME}.damaged-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}.parquet"
    path.rename(kept)
    fleet.listener.warn(
        f"{path} is damaged, or was changed by another program. Its earlier days cannot be"
        f" rebuilt, so the trend starts again; the file is kept as {kept}"
    )
