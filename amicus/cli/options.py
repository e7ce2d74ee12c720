"""Arguments and options that several commands share."""

import os
from collections.abc import Callable
from datetime import datetime
from functools import reduce
from pathlib import Path
from typing import TypeVar

import click

from amicus import home, times
from amicus.errors import InvalidInputError
from amicus.settings import Settings

_Command = TypeVar("_Command", bound=Callable[..., object])


class _Path(click.Path):
    def convert(
        self,
        value: str | os.PathLike[str],
        param: click.Parameter | None,
        ctx: click.Context | None,
    ) -> str | bytes | os.PathLike[str]:
        if value == "":  # An unset shell variable must not stand for the current folder.
            self.fail("the path is empty", param, ctx)
        path = Path(value) if os.path.lexists(value) else home.expanded(value)
        # Nothing later may take `./~` for the home folder.
        return path.absolute() if str(path).startswith("~") else path


PATH = _Path(path_type=Path, readable=False)


def _instant(ctx: click.Context, param: click.Parameter, value: str | None) -> datetime | None:
    try:
        return None if value is None else times.resolve(value)
    except InvalidInputError as error:
        raise click.BadParameter(str(error)) from error


def _name(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    try:
        return Settings(warehouse=value).warehouse
    except InvalidInputError as error:
        raise click.BadParameter(str(error)) from error


def together(*options: Callable[[_Command], _Command]) -> Callable[[_Command], _Command]:
    """Make one decorator of several options."""
    return lambda command: reduce(lambda done, option: option(done), reversed(options), command)


def port(default: int) -> Callable[[_Command], _Command]:
    return click.option(
        "--port",
        metavar="N",
        type=click.IntRange(0, 65535),
        default=default,
        show_default=True,
        help="Listen on this port of 127.0.0.1. 0 picks a free one.",
    )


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
    help="Take thresholds and extensions from a TOML file.  [default: AMICUS_RULES]",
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
    " Each file remembers the choice.  [default: on where the person has consented]",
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
app_waits = click.option(
    "--app-waits",
    is_flag=True,
    help="Write even while the app has its file open. Only for an app that sets a busy timeout."
    "  [default: AMICUS_APP_WAITS]",
)
warehouse = click.option(
    "--warehouse",
    metavar="NAME",
    callback=_name,
    envvar="AMICUS_WAREHOUSE",
    show_envvar=True,
    help="Use the warehouse of this name, whichever folder is read.  [default: one per source]",
)
write_back = click.option(
    "--write-back/--no-write-back",
    default=True,
    envvar="AMICUS_WRITE_BACK",
    show_envvar=True,
    help="Without write-back, copies are read, gzipped or not, and nothing in PATH changes.",
)
exclude = click.option(
    "--exclude",
    metavar="GLOB",
    multiple=True,
    type=click.Path(),  # So that the variable is split as a list of paths is.
    envvar="AMICUS_EXCLUDE",
    show_envvar=True,
    help="Pass over the files and folders of this name, or of this path within PATH.",
)
accept_removals = click.option(
    "--accept-removals", is_flag=True, help="Go on although all or most of the users have gone."
)
of_a_run = together(
    *(app_compat, app_waits, accept_removals, exclude, warehouse, rules, require_opt_in),
    *(scripture_db, workers, scheduler, as_of, as_json),
)
