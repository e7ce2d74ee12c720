"""The resource that every asset takes, which is also their IO manager, and a source's names."""

import inspect
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any, Self, TypeVar, get_args

import dagster as dg
import polars as pl
from pydantic import Field, create_model

from amicus import demo, home
from amicus.engine import builtin
from amicus.engine.columns import good_rows
from amicus.engine.pipeline import Pipeline
from amicus.fleet import logs, run
from amicus.fleet.other_warehouses import folder_of
from amicus.settings import Settings, load_settings
from amicus.warehouse.store import Warehouse

_Event = TypeVar("_Event")

_LOG_EVERY_SECONDS = 5
NO_SOURCE = "AMICUS_SOURCE is not set, so this runs on sample users"


class SourceResource(dg.ConfigurableIOManager):
    """A user.db or a folder of them, and how to refresh it."""

    @classmethod
    def with_defaults(cls, defaults: Settings) -> Self:
        """Dagster drops an instance's values once a run sets any one field. Defaults stay."""
        declared: dict[str, Any] = {}
        for field in fields(Settings):
            kind, default = field.type, getattr(defaults, field.name)
            if field.name == "exclude":  # Dagster's config has lists, and no other sequence.
                kind, default = list[str], list(default)
            declared[field.name] = kind, Field(default, **field.metadata)
        resource: Self = create_model(cls.__name__, __base__=cls, __doc__=cls.__doc__, **declared)()
        return resource

    def settings(self, **changes: object) -> Settings:
        given = {field.name: getattr(self, field.name) for field in fields(Settings)} | changes
        if not given["source"]:
            logs.log.warning(NO_SOURCE)
            given["source"] = demo.ensure(home.private_folder(home.demo()))
        return load_settings(**given)

    @contextmanager
    def opened(
        self, context: dg.OpExecutionContext
    ) -> Iterator[tuple[Warehouse, Pipeline, Settings]]:
        """Lock the source for one step, whose warnings and progress go to the step's log.

        Yield no Dagster event inside: a failure could then leave the lock with the generator.
        """
        next_line = time.monotonic() + _LOG_EVERY_SECONDS

        def progress(record: Any) -> None:
            nonlocal next_line
            _, done, total = record.args
            if done == total or time.monotonic() >= next_line:
                context.log.info(record.getMessage())
                next_line = time.monotonic() + _LOG_EVERY_SECONDS

        with (
            logs.listening(logs.log, lambda record: context.log.warning(record.getMessage())),
            logs.listening(logs.progress, progress),
        ):
            settings = self.settings()
            pipeline = builtin.load(settings)
            run_id = context.run.root_run_id or context.run.run_id  # Re-executions share it.
            with run.opened(settings, run=run_id) as warehouse:
                yield warehouse, pipeline, settings

    def load_input(self, context: dg.InputContext) -> pl.DataFrame | pl.LazyFrame:
        """Give a host's asset the table as it is now, even if it is lazy and a run replaces it."""
        warehouse = Warehouse(folder_of(self.settings()))
        rows = good_rows(warehouse.scan(context.asset_key.path[-1]))
        wanted = context.dagster_type.typing_type
        return rows if pl.LazyFrame in (wanted, *get_args(wanted)) else rows.collect()

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        raise NotImplementedError("Amicus's steps store their own tables, under the source's lock")


Refresh = dg.ResourceParam[SourceResource]


@dataclass(frozen=True)
class Mount:
    """One source's place in a code location. With a `name`, all that it defines is prefixed."""

    name: str | None
    pipeline: Pipeline  # As it was when the code location was loaded.
    refresh: SourceResource

    def key(self, table: str) -> dg.AssetKey:
        return dg.AssetKey([self.name, table] if self.name else table)

    def named(self, name: str) -> str:
        return f"{self.name}_{name}" if self.name else name

    def bound(self, function: Callable[..., Iterator[_Event]]) -> Callable[..., Iterator[_Event]]:
        """Rename a step's `refresh` parameter, since Dagster finds a resource by that name."""
        key, signature = self.named("refresh"), inspect.signature(function)

        @wraps(function)
        def renamed(*args: object, **kwargs: object) -> Iterator[_Event]:
            yield from function(*args, refresh=kwargs.pop(key), **kwargs)

        parameters = [
            p.replace(name=key) if name == "refresh" else p
            for name, p in signature.parameters.items()
        ]
        vars(renamed)["__signature__"] = signature.replace(parameters=parameters)
        renamed.__annotations__ = function.__annotations__ | {key: Refresh}
        return renamed
