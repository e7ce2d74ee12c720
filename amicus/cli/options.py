"""Arguments and options that several commands share.

A setting's option gives None unless it was typed, and `load_settings` does the rest.
"""

import os
from collections.abc import Callable
from datetime import datetime
from functools import reduce
from pathlib import Path
from typing import TypeVar

import click

from amicus import home, times
from amicus.errors import InvalidInputError
from amicus.settings import RECORDED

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


def _unless_absent(
    ctx: click.Context, param: click.Parameter, values: tuple[object, ...]
) -> tuple[object, ...] | None:
    return values or None


def _at_most_one(
    ctx: click.Context, param: click.Parameter, values: tuple[Path, ...]
) -> Path | None:
    if len(values) > 1:
        raise click.UsageError(f"give one PATH, not {len(values)}")
    return values[0] if values else None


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
# As a list, so that it can be left out before a required argument too.
source = click.argument("source", metavar="[PATH]", nargs=-1, type=PATH, callback=_at_most_one)
config = click.option(
    "--config",
    metavar="FILE",
    type=PATH,
    help="The project file, with the settings that no flag or variable gives."
    "  [default: AMICUS_CONFIG, else ./amicus.toml]",
)
reset = click.option(
    "--reset",
    metavar="NAME",
    type=click.Choice(RECORDED),
    multiple=True,
    help=f"Go on without a setting that the warehouse's last run had: {', '.join(RECORDED)}.",
)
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
    help="Take thresholds and extensions from a TOML file.",
)
require_opt_in = click.option(
    "--require-opt-in/--no-require-opt-in",
    default=None,
    help="Treat those who never consented as if they had turned Amicus off.",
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
    type=int,
    help="Processes that read and write files.  [default: by the work and the cores]",
)
scheduler = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Read and write on a Dask cluster whose workers see the same paths.",
)
scripture_db = click.option(
    "--scripture-db",
    metavar="FILE",
    type=PATH,
    help="Take books and scholars from the app's content database.  [default: bundled]",
)
app_waits = click.option(
    "--app-waits/--no-app-waits",
    default=None,
    help="Write even while the app has its file open. Only for an app that sets a busy timeout.",
)
warehouse = click.option(
    "--warehouse",
    metavar="NAME",
    help="Use the warehouse of this name, whichever folder is read.  [default: one per source]",
)
write_back = click.option(
    "--write-back/--no-write-back",
    default=None,
    help="Without write-back, backups are read, packed or not, and nothing in or beside them"
    " changes.  [default: write-back]",
)
exclude = click.option(
    "--exclude",
    metavar="GLOB",
    multiple=True,
    callback=_unless_absent,
    help="Pass over the files and folders of this name, or of this path within PATH.",
)
accept_removals = click.option(
    "--accept-removals", is_flag=True, help="Go on although all or most of the users have gone."
)
of_a_run = together(
    *(config, reset, app_compat, app_waits, accept_removals, exclude, warehouse, rules),
    *(require_opt_in, scripture_db, workers, scheduler, as_of, as_json),
)
one_file = together(db, config, write_back)
