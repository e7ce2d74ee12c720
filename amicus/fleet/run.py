"""A run's steps: extract, build, check, write back. The assets and the commands call these."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from amicus.engine import checks, runner
from amicus.engine.pipeline import Pipeline
from amicus.engine.tables import tables_of
from amicus.fleet.extract import catch_up, extract
from amicus.fleet.other_warehouses import workspace_of
from amicus.fleet.warehouse import Warehouse
from amicus.fleet.workers import workers
from amicus.fleet.write_back import write_back
from amicus.settings import Settings
from amicus.userfile.targets import Target


@contextmanager
def opened(settings: Settings, *, dry_run: bool = False) -> Iterator[Warehouse]:
    """Open a source's warehouse, once other runs on it are done, and hold its lock."""
    workspace = workspace_of(settings)
    with workspace.claimed():
        yield Warehouse(workspace, dry_run=dry_run)


def refresh(warehouse: Warehouse, pipeline: Pipeline, settings: Settings) -> None:
    """Take every step, as Dagster's `refresh_all` does."""
    extract(warehouse, pipeline, settings)
    build(warehouse, pipeline, settings, tables_of(pipeline))
    write(warehouse, pipeline, settings, pipeline.targets)


def build(
    warehouse: Warehouse, pipeline: Pipeline, settings: Settings, names: Collection[str]
) -> list[str]:
    """Bring these tables up to date, and first any input that is not. Returns all that it built."""
    built = catch_up(warehouse, pipeline, settings)
    with workers(settings, warehouse.workspace.work) as mapper:
        built += runner.build(tables_of(pipeline), names, warehouse, warehouse.ledger.time, mapper)
    if built:
        warehouse.commit()
    return built


def write(
    warehouse: Warehouse, pipeline: Pipeline, settings: Settings, targets: Collection[Target]
) -> list[str]:
    """Check the tables behind these targets, and write them. Returns any that it had to build."""
    tables, names = tables_of(pipeline), [target.made_from for target in targets]
    built = build(warehouse, pipeline, settings, [table.name for table in tables.upstream(names)])
    checks.enforce(tables, names, warehouse, pipeline.rules)
    write_back(warehouse, pipeline, settings, targets)
    return built
