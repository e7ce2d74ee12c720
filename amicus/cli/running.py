"""Running the pipeline from a command."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from amicus.cli import summary
from amicus.engine.pipeline import Pipeline
from amicus.fleet.progress import Progress, unwatched
from amicus.settings import Settings
from amicus.sqlite.connection import Connection
from amicus.userfile.parts import is_archive, packing_of

if TYPE_CHECKING:
    from amicus.warehouse.store import Warehouse


def run(settings: Settings, *, dry_run: bool = False, with_history: bool = False) -> dict[str, Any]:
    """Run the whole pipeline, and return the summary. Only a run with history needs Dagster."""
    with started(settings, dry_run=dry_run) as (warehouse, pipeline, progress):
        if with_history and not dry_run:
            from amicus.pipelines.in_process import refresh_all
            from amicus.warehouse.store import Warehouse

            refresh_all(settings)
            warehouse = Warehouse(warehouse.folder)  # As the job's steps have left it.
        else:
            from amicus.fleet.run import refresh

            refresh(warehouse, pipeline, settings, progress=progress)
        return summary.of(warehouse, settings)


@contextmanager
def started(
    settings: Settings, *, dry_run: bool = False
) -> Iterator[tuple["Warehouse", Pipeline, Progress]]:
    """Lock the source for the whole command, with a progress bar on the terminal."""
    with _rare_garbage_collection(), private_files(), progress_bar() as progress:
        from amicus.fleet.run import started
        from amicus.warehouse import recorded
        from amicus.warehouse.locating import folder_of

        recorded.require_kept(folder_of(settings), settings)  # Before any file is opened.
        require_source(settings)
        with started(settings, dry_run=dry_run) as (warehouse, pipeline):
            yield warehouse, pipeline, progress


def require_source(settings: Settings) -> None:
    """Refuse what is neither a folder nor a user.db. Nothing is created or changed."""
    source = settings.path()
    if source.is_dir():
        return
    if (
        not (source.exists() and settings.write_back)
        or packing_of(source.name)
        or is_archive(source.name)
    ):
        from amicus.fleet.scan import scan

        scan(settings)  # It names what is wrong, and opens nothing.
        return
    with Connection.to_read(str(source)) as connection:
        connection.require_user_file()


@contextmanager
def private_files() -> Iterator[None]:
    """What Dagster creates is then readable by its owner alone, like what we create."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield unwatched
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn
    from rich.progress import Progress as Bar

    columns = (*Bar.get_default_columns(), MofNCompleteColumn())
    with Bar(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)

        def update(what: str, done: int, total: int) -> None:
            if done == 1:
                bar.reset(task)
            bar.update(task, description=what, completed=done, total=total)

        yield update


@contextmanager
def _rare_garbage_collection() -> Iterator[None]:
    """Dagster's imports make many objects that live to the end, so searching them is waste."""
    before = gc.get_threshold()
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*before)
