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
rules = click.option(
    "--rules",
    metavar="FILE",
    type=PATH,
    help="Take thresholds from a TOML file.  [default: AMICUS_RULES, else the built-in ones]",
)
require_opt_in = click.option(
    "--require-opt-in",
    is_flag=True,
    help="Treat those who never consented as if they had turned Amicus off."
    "  [default: AMICUS_REQUIRE_OPT_IN]",
)
app_compat = click.option(
    "--app-compat/--no-app-compat",
    default=None,
    help="Store the hash that the shipped app computes, so that it sends our profile."
    " Each file remembers the choice.",
)
workers = click.option(
    "--workers",
    metavar="N",
    type=click.IntRange(1, 256),
    envvar="AMICUS_WORKERS",
    show_envvar=True,
    help="Processes that read and write files.  [default: by the work and the cores]",
)
scheduler = click.option(
    "--scheduler",
    metavar="ADDRESS",
    envvar="AMICUS_SCHEDULER",
    show_envvar=True,
    help="Read and write on a Dask cluster whose workers see the same paths.",
)
scripture_db = click.option(
    "--scripture-db",
    metavar="FILE",
    type=PATH,
    help="Take books and scholars from the app's content database."
    "  [default: AMICUS_SCRIPTURE_DB, else the bundled catalog]",
)
