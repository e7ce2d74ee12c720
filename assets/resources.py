"""The one resource that every asset takes: this run's `Refresh` of its source."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import dagster as dg
from pydantic import Field, create_model

from amicus import demo, home, times
from amicus.fleet.refresh import Options, Refresh

_LOG_EVERY_SECONDS = 5


class SourceResource(dg.ConfigurableResource[Refresh]):
    """A user.db or a folder of them, and how to refresh it."""

    source: str | None = Field(
        default=None, description="A user.db, or a folder. Default: the demo."
    )
    user: str | None = Field(
        default=None, description="Only this file: its path within the source."
    )
    as_of: str | None = Field(
        default=None, description="ISO 8601, for the whole run. Default: now."
    )
    force: bool = Field(default=False, description="Write each profile even if it is up to date.")
    app_compat: bool | None = Field(default=None, description="Default: what each file has stored.")
    scripture_db: str | None = Field(default=None, description="The app's content database.")
    workers: int | None = Field(
        default=None, ge=1, description="Processes. Default: by size and cores."
    )
    scheduler: str | None = Field(
        default=None, description="A Dask scheduler, in place of processes."
    )

    @classmethod
    def with_defaults(cls, **defaults: str | int | None) -> Self:
        """Dagster drops an instance's values once a run sets any one field. Defaults stay."""
        fields: dict[str, Any] = {
            name: (field.annotation, Field(default=defaults[name], description=field.description))
            for name, field in cls.model_fields.items()
            if name in defaults
        }
        resource: Self = create_model(cls.__name__, __base__=cls, __doc__=cls.__doc__, **fields)()
        return resource

    def source_path(self) -> Path:
        if self.source:
            return Path(self.source).expanduser()
        return demo.ensure(home.private_folder(home.demo()))

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Refresh]:
        options = Options(
            as_of=times.resolve(self.as_of) if self.as_of else None,
            force=self.force,
            app_compat=self.app_compat,
            scripture_db=Path(self.scripture_db).expanduser() if self.scripture_db else None,
            workers=self.workers,
            scheduler=self.scheduler,
            user=self.user,
        )
        log = context.log or dg.get_dagster_logger()
        with Refresh(self.source_path(), options, on_wait=log.info) as refresh:
            yield refresh


@contextmanager
def progress_in_log(context: dg.AssetExecutionContext, refresh: Refresh) -> Iterator[None]:
    next_line = time.monotonic() + _LOG_EVERY_SECONDS

    def log(what: str, done: int, total: int) -> None:
        nonlocal next_line
        if done == total or time.monotonic() >= next_line:
            context.log.info(f"{what}: {done:,} of {total:,} files")
            next_line = time.monotonic() + _LOG_EVERY_SECONDS

    refresh.listeners.append(log)
    try:
        yield
    finally:
        refresh.listeners.remove(log)
