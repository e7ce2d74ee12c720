"""One batch of users, as named tables that are each built once, when first asked for."""

from collections.abc import Callable, Mapping
from pathlib import Path

import polars as pl

from amicus.engine import parquet
from amicus.engine.steps import STEPS, Context


class Tables:
    """Kept as Parquet in `folder`, so that a fleet need not fit in memory, or else in memory."""

    def __init__(
        self, extracted: Mapping[str, pl.DataFrame], context: Context, folder: Path | None = None
    ) -> None:
        self.context = context
        self.shapes: dict[str, tuple[int, pl.Schema]] = {}  # Rows and columns of what is built.
        self.violations: dict[str, int] = {}  # By check, so that each runs once.
        self.before_each_step: Callable[[], None] = lambda: None
        self._folder = folder
        self._frames: dict[str, pl.DataFrame] = {}
        self._keep(extracted)

    def __getitem__(self, name: str) -> pl.DataFrame:
        self.build(name)
        if name in self._frames:
            return self._frames[name]
        return parquet.read(self._path(name))

    def build(self, name: str) -> None:
        """Build a table, and all that it needs."""
        if name not in self.shapes:
            step = STEPS[name.partition(".")[0]]
            inputs = {table: self[table] for table in step.inputs}
            self.before_each_step()
            self._keep(step.run(inputs, self.context))

    def _keep(self, frames: Mapping[str, pl.DataFrame]) -> None:
        for name, frame in frames.items():
            if self._folder and frame.height:
                parquet.write(frame, self._path(name))
            else:
                self._frames[name] = frame
            self.shapes[name] = frame.height, frame.schema

    def _path(self, name: str) -> Path:
        assert self._folder
        return self._folder / f"{name}.parquet"
