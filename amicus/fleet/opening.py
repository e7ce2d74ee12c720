"""A source, opened for one step of a run: its lock is held, and all else is read from storage."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from amicus import demo, home
from amicus.engine import steps
from amicus.engine.context import Mapper
from amicus.fleet import pool
from amicus.fleet.manifest import Manifest
from amicus.fleet.options import RunOptions, SourceOptions
from amicus.fleet.outcome import Outcome
from amicus.fleet.warehouse import Warehouse
from amicus.fleet.workspace import Workspace

_FILES_WORTH_A_POOL = 100


def _nothing(*args: object) -> None:
    pass


@dataclass(frozen=True)
class Listener:
    say: Callable[[str], None] = _nothing
    warn: Callable[[str], None] = _nothing
    progress: Callable[[str, int, int], None] = _nothing  # What, how many are done, of how many.


class Fleet:
    def __init__(
        self, path: Path, options: RunOptions, run: str, listener: Listener, dry_run: bool
    ) -> None:
        self.path = path
        self.options = options
        self.run = run  # The same for a run and its re-executions.
        self.listener = listener
        self.dry_run = dry_run
        self.request = options.request()
        self.workspace = Workspace.of(path)
        self.warehouse = Warehouse(self.workspace, listener.warn, in_memory=dry_run)
        self.built: list[str] = []  # The tables that this step has brought up to date.

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.load(self.warehouse)

    @cached_property
    def versions(self) -> dict[str, str]:
        return steps.versions(self.request)

    def outcome(self) -> Outcome:
        return Outcome.of(self.manifest)

    def path_of_user(self, user_key: str) -> str:
        """As the source was named."""
        return str(self.path / user_key if self.path.is_dir() else self.path)

    def forget(self) -> None:
        """Let go of what was loaded, since other steps are about to replace it."""
        self.warehouse = Warehouse(self.workspace, self.listener.warn, in_memory=self.dry_run)
        vars(self).pop("manifest", None)

    def date(self, epoch: int) -> None:
        """Go on at the `as_of` that an earlier step of this run fixed."""
        self.request = self.request._replace(as_of=datetime.fromtimestamp(epoch, UTC))

    @contextmanager
    def workers(self, files: int) -> Iterator[Mapper]:
        """Where to do the work of that many files."""
        count = self.options.workers or (
            pool.default_workers() if files >= _FILES_WORTH_A_POOL else 1
        )
        if files and self.options.scheduler:
            with pool.dask(self.options.scheduler) as mapper:
                yield mapper
        elif files and count > 1:
            inside = None if self.dry_run else home.private_folder(self.workspace.work)
            with (
                tempfile.TemporaryDirectory(dir=inside) as spool,
                pool.processes(count, Path(spool)) as mapper,
            ):
                yield mapper
        else:
            yield map


def path_of(options: SourceOptions) -> Path:
    if options.source:
        return Path(options.source).expanduser()
    return demo.ensure(home.private_folder(home.demo()))


@contextmanager
def open_fleet(
    options: RunOptions, run: str, listener: Listener, *, dry_run: bool = False
) -> Iterator[Fleet]:
    """A dry run stores nothing, and makes no folder."""
    options.request()  # A wrong option is named before any wait.
    workspace = Workspace.of(path := path_of(options))
    with ExitStack() as stack:
        if not dry_run or workspace.folder.is_dir():
            stack.enter_context(workspace.claimed(listener.say))
        # After the lock, so that a run that queued is not dated before the one it waited for.
        yield Fleet(path, options, run, listener, dry_run)
