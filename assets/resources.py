"""The resource that every asset takes, which is configuration alone, and a source's names."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

import dagster as dg
from pydantic import Field, create_model

from amicus.fleet.opening import Fleet, Listener, open_fleet
from amicus.fleet.options import RunOptions
from amicus.profile.rules import Rules

USER_TAG = "amicus/user"
_LOG_EVERY_SECONDS = 5

StepContext = dg.AssetExecutionContext | dg.OpExecutionContext


class SourceResource(dg.ConfigurableResource["SourceResource"], RunOptions):
    """A user.db or a folder of them, and how to refresh it."""

    @classmethod
    def with_defaults(cls, defaults: RunOptions) -> Self:
        """Dagster drops an instance's values once a run sets any one field. Defaults stay."""
        fields: dict[str, Any] = {
            name: (known.annotation, Field(getattr(defaults, name), description=known.description))
            for name, known in RunOptions.model_fields.items()
        }
        resource: Self = create_model(cls.__name__, __base__=cls, __doc__=cls.__doc__, **fields)()
        return resource


@dataclass(frozen=True)
class Mount:
    """One source's place in a code location. With a `name`, all that it defines is prefixed."""

    name: str | None
    rules: Rules  # For descriptions. A run reads the file itself.
    listener: Listener = field(default_factory=Listener)  # A command's terminal.

    def key(self, table: str) -> dg.AssetKey:
        return dg.AssetKey([self.name, table] if self.name else table)

    def named(self, name: str) -> str:
        return f"{self.name}_{name}" if self.name else name

    @property
    def resource_key(self) -> str:
        return self.named("refresh")

    @property
    def io_manager_key(self) -> str:
        return self.named("warehouse")

    def options(self, context: StepContext | dg.InitResourceContext) -> RunOptions:
        """Run config does not pass pydantic's bounds until here."""
        return RunOptions(**getattr(context.resources, self.resource_key).model_dump())

    @contextmanager
    def open(self, context: StepContext, **overrides: object) -> Iterator[Fleet]:
        """Yield no Dagster event inside: a failure could then leave the lock with the generator."""
        options, run = self.options(context).model_copy(update=overrides), context.run
        if options.user is not None and USER_TAG not in run.tags:
            context.instance.add_run_tags(run.run_id, {USER_TAG: options.user})
        with open_fleet(options, run.root_run_id or run.run_id, self._logging(context)) as fleet:
            yield fleet

    def _logging(self, context: StepContext) -> Listener:
        next_line = time.monotonic() + _LOG_EVERY_SECONDS

        def warn(warning: str) -> None:
            self.listener.warn(warning)
            context.log.warning(warning)

        def progress(what: str, done: int, total: int) -> None:
            nonlocal next_line
            self.listener.progress(what, done, total)
            if done == total or time.monotonic() >= next_line:
                context.log.info(f"{what}: {done:,} of {total:,} files")
                next_line = time.monotonic() + _LOG_EVERY_SECONDS

        return Listener(context.log.info, warn, progress)
