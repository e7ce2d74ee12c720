"""Arguments and options that several commands share."""

from datetime import datetime
from pathlib import Path

import click

from amicus import times
from amicus.errors import InvalidInputError


def _instant(ctx: click.Context, param: click.Parameter, value: str | None) -> datetime | None:
    try:
        return None if value is None else times.resolve(value)
    except InvalidInputError as error:
        raise click.BadParameter(str(error)) from error


db = click.argument("path", metavar="DB", type=click.Path(path_type=Path, readable=False))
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
    type=click.Path(path_type=Path, readable=False),
    help="Take books and scholars from the app's content database."
    "  [default: AMICUS_SCRIPTURE_DB, else the bundled catalog]",
)
