"""Running the pipeline from a command."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amicus.cli import summary
from amicus.cli.output import say
from amicus.fleet.scan import require_source

if TYPE_CHECKING:
    from amicus.fleet.refresh import Options, Progress


def run(source: Path, options: "Options") -> dict[str, Any]:
    """Returns the summary."""
    from amicus.fleet.refresh import Refresh

    require_source(source)
    with (
        _rare_garbage_collection(),
        private_files(),
        progress_bar() as progress,
        Refresh(source, options, on_wait=lambda note: say(note, err=True)) as refresh,
    ):
        refresh.listeners.append(progress)
        if options.dry_run:
            refresh.write_back()
        else:
            # Only now, so that the workers read files while Dagster is imported.
            from amicus.pipelines.in_process import materialize_all

            materialize_all(refresh)
        return summary.of(refresh)


@contextmanager
def private_files() -> Iterator[None]:
    """What Dagster creates is then readable by its owner alone, like what we create."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    if not sys.stderr.isatty():
        yield lambda what, done, total: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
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
