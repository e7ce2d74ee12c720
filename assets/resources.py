"""The resource that every asset takes, which is also their IO manager, and a source's names."""

from dataclasses import dataclass
from typing import Self, get_args

import dagster as dg
import polars as pl
from pydantic import create_model

from amicus.assets import launchpad
from amicus.engine.columns import good_rows
from amicus.engine.pipeline import Pipeline
from amicus.settings import Settings
from amicus.warehouse.locating import folder_of
from amicus.warehouse.store import Warehouse


class SourceResource(dg.ConfigurableIOManager):
    """A user.db or a folder of them, and how to refresh it."""

    @classmethod
    def with_defaults(cls, defaults: Settings) -> Self:
        """Dagster drops an instance's values once a run sets any one field. Defaults stay."""
        declared = launchpad.declared(defaults)
        resource: Self = create_model(cls.__name__, __base__=cls, __doc__=cls.__doc__, **declared)()
        return resource

    def settings(self, **changes: object) -> Settings:
        return launchpad.settings_of({key: getattr(self, key) for key in launchpad.KEYS} | changes)

    def load_input(self, context: dg.InputContext) -> pl.DataFrame | pl.LazyFrame:
        """Give a host's asset the table as it is now, even if it is lazy and a run replaces it."""
        warehouse = Warehouse(folder_of(self.settings()))
        rows = good_rows(warehouse.file(context.asset_key.path[-1]).in_memory())
        wanted = context.dagster_type.typing_type
        return rows if pl.LazyFrame in (wanted, *get_args(wanted)) else rows.collect()

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        raise NotImplementedError("Amicus's steps store their own tables, under the source's lock")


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

    @property
    def resource_key(self) -> str:
        return self.named("refresh")

    def resource(self, context: dg.OpExecutionContext) -> SourceResource:
        """Return the resource as this run has configured it."""
        found: SourceResource = getattr(context.resources, self.resource_key)
        return found
