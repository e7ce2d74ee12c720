"""Arguments and options that several commands share."""

import os
from datetime import datetime
from pathlib import Path

import click

from amicus import times
from amicus.errors import InvalidInputError


class _Path(click.Path):
    def convert(
        self,
        value: str | os.PathLike[str],
        param: click.Parameter | None,
        ctx: click.Context | None,
    ) -> str | bytes | os.PathLike[str]:
        if value == "":  # An unset shell variable must not stand for the current folder.
            self.fail("the path is empty", param, ctx)
        return super().convert(value, param, ctx)


PATH = _Path(path_type=Path, readable=False)


def _instant(ctx: click.Context, param: click.Parameter, value: str | None) -> datetime | None:
    try:
        return None if value is None else times.resolve(value)
    except InvalidInputError as error:
        raise click.BadParameter(str(error)) from error


db = click.argument("path", metavar="DB", type=PATH)
as_json = click.option("--json", "as_json", is_flag=True, help="Print only JSON on stdout.")
as_of = click.option(
    "--as-of",
    metavar="TIME",
    callback=_instant,
    help="Act as if it were TIME: ISO 8601, in UTC unless it has an offset.  [default: now]",
)
scripture_db = click.option(
    "--scripture-db",
    metavar="FILE",
    type=PATH,
    help="Take books and scholars from the app's content database."
    "  [default: AMICUS_SCRIPTURE_DB, else the bundled catalog]",
)
