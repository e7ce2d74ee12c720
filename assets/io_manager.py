"""Handing a stored table to someone else's asset."""

from typing import get_args

import dagster as dg
import polars as pl

from amicus.assets.resources import SourceResource
from amicus.engine.columns import good_rows
from amicus.fleet.other_warehouses import folder_of
from amicus.fleet.warehouse import Warehouse


class WarehouseIOManager(dg.IOManager):
    def __init__(self, refresh: SourceResource) -> None:
        self._refresh = refresh

    def load_input(self, context: dg.InputContext) -> pl.DataFrame | pl.LazyFrame:
        """Load the table as it is at this moment, even if it is lazy and a run replaces it."""
        warehouse = Warehouse(folder_of(self._refresh.settings()))
        rows, wanted = good_rows(warehouse.scan(context.asset_key.path[-1])), context.dagster_type
        is_lazy = pl.LazyFrame in (wanted.typing_type, *get_args(wanted.typing_type))
        return rows if is_lazy else rows.collect()

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        raise NotImplementedError("Amicus's steps store their own tables, under the source's lock")


def io_manager(refresh_key: str) -> dg.IOManagerDefinition:
    return dg.IOManagerDefinition(
        lambda context: WarehouseIOManager(getattr(context.resources, refresh_key)),
        required_resource_keys={refresh_key},
        description="Loads a table as a Polars DataFrame or LazyFrame, by the input's annotation.",
    )
