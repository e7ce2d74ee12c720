"""Running the pipeline from a command."""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from amicus.cli import summary
from amicus.cli.output import say
from amicus.fleet.scan import require_source
from amicus.userfile.targets import TARGETS

if TYPE_CHECKING:
    from amicus.fleet.opening import Fleet

Progress = Callable[[str, int, int], None]


def run(
    source: Path, *, dry_run: bool = False, with_history: bool = True, **options: Any
) -> dict[str, Any]:
    """Returns the summary."""
    with opened(source, dry_run=dry_run, **options) as fleet:
        if dry_run:
            from amicus.fleet.building import build
            from amicus.fleet.write_back import write_back

            write_back(fleet, TARGETS)
            build(fleet, "rejected_rows")
            return summary.of(fleet)
        from amicus.fleet.extraction import extract

        extract(fleet, meanwhile=partial(import_module, "amicus.pipelines.in_process"))
        fleet.forget()
        from amicus.pipelines.in_process import materialize_all

        materialize_all(fleet, with_history=with_history)
        return summary.of(fleet)


@contextmanager
def opened(source: Path, *, dry_run: bool, **options: Any) -> Iterator["Fleet"]:
    """The source, locked for the whole command, with its progress on the terminal."""
    require_source(source)
    with _rare_garbage_collection(), private_files(), progress_bar() as progress:
        from amicus.fleet.opening import Listener, open_fleet
        from amicus.fleet.options import RunOptions

        asked, tell = RunOptions(source=str(source), **options), partial(say, err=True)
        with open_fleet(
            asked, str(uuid4()), Listener(tell, tell, progress), dry_run=dry_run
        ) as fleet:
            yield fleet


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
        yield lambda what, done, total: None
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
