"""The tables of a few files, with no warehouse. Each is built when it is first asked for."""

from collections.abc import Sequence

import polars as pl

from amicus.engine import raw
from amicus.engine.context import Context
from amicus.engine.steps import step_of
from amicus.profile.request import Request
from amicus.userfile.extract import Extracted


class Tables(dict[str, pl.DataFrame]):
    def __init__(self, files: Sequence[Extracted], request: Request) -> None:
        self._files = [file for file in files if not file.snapshot.opted_out]
        self._context = Context(request)
        self["user_files"] = raw.user_files(
            (file.user_key, request.choices(file.snapshot.stored.choices)) for file in self._files
        )

    def __missing__(self, name: str) -> pl.DataFrame:
        if step := step_of(name):
            self.update(step.run(self, self._context))
        elif name in raw.RAW_TABLES:
            self[name] = raw.raw_table(name, self._files)
        else:
            raise KeyError(name)
        return self[name]
