"""Running a query of `sql/report/` on the warehouse."""

from collections.abc import Mapping
from datetime import datetime

import polars as pl

from amicus import sql
from amicus.engine import duck
from amicus.fleet.outcome import Outcome
from amicus.fleet.warehouse import Warehouse

# Most of `profiles` by size, and of no use to a count.
_TEXT = ("profile_prose", "^.*_json$")


def inputs_of(name: str) -> tuple[str, ...]:
    return duck.lineage(sql.read(f"report/{name}")).tables


def run(
    name: str, warehouse: Warehouse, given: Mapping[str, pl.DataFrame], as_of: datetime
) -> pl.DataFrame:
    """A table that is not `given` is read from the warehouse."""
    inputs = {
        table: given[table]
        if table in given
        else warehouse[table].scan().select(pl.exclude(_TEXT)).collect()
        for table in inputs_of(name)
    }
    return duck.run(sql.read(f"report/{name}"), inputs, {"as_of": as_of.replace(tzinfo=None)})


def last_run(outcome: Outcome) -> pl.DataFrame:
    """Failed, deferred and opted-out files are known to the manifest alone."""
    return pl.DataFrame(
        {
            "users": [outcome.users],
            "opted_out": [len(outcome.opted_out)],
            "failed": [len(outcome.failed)],
            "deferred": [len(outcome.deferred)],
        }
    )
