"""Handing a stored table to someone else's asset."""

from pathlib import Path

import dagster as dg
import polars as pl

from amicus.assets.resources import Mount
from amicus.fleet.opening import path_of
from amicus.fleet.warehouse import Warehouse
from amicus.fleet.workspace import Workspace


class WarehouseIOManager(dg.IOManager):
    def __init__(self, source: Path) -> None:
        self._workspace = Workspace.of(source)

    def load_input(self, context: dg.InputContext) -> pl.DataFrame | pl.LazyFrame:
        """As it is at this moment, even if it is lazy and a run replaces it."""
        warehouse = Warehouse(self._workspace, warn=lambda warning: None)  # Loading it raises.
        table = warehouse[context.asset_key.path[-1]]
        return table.scan() if context.dagster_type.typing_type is pl.LazyFrame else table.read()

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        raise NotImplementedError("Amicus's steps store their own tables, under the source's lock")


def io_manager(mount: Mount) -> dg.IOManagerDefinition:
    return dg.IOManagerDefinition(
        lambda context: WarehouseIOManager(path_of(mount.options(context))),
        required_resource_keys={mount.resource_key},
        description="Loads a table as a Polars DataFrame or LazyFrame, by the input's annotation.",
    )
