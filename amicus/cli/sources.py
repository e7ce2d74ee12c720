import re
import sys
from typing import Any

import click

from amicus import home, times
from amicus.cli import options
from amicus.cli.chats_delete import confirm, yes_option
from amicus.cli.output import print_json, print_table, say
from amicus.profile.words import counted


def _not_empty(context: click.Context, param: click.Parameter, value: str) -> str:
    if not value:  # An unset shell variable must not stand for the current folder.
        raise click.UsageError("NAME_OR_PATH is empty")
    return value


def _group_has_json(context: click.Context) -> bool:
    return bool(context.parent and context.parent.params["as_json"])


_name_or_path = click.argument("name_or_path", callback=_not_empty)


@click.group("sources", invoke_without_command=True)
@options.as_json
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List the warehouses in AMICUS_HOME, recount a month, or remove one."""
    if context.invoked_subcommand:
        return
    from amicus.admin import warehouses

    found = warehouses.listed()
    if as_json:
        print_json(found)
    elif not found:
        say(f"There is no warehouse in {home.root()}; `amicus run` makes one.")
    else:
        rows = ((w.name, w.users, w.last_run and times.to_app(w.last_run), w.source) for w in found)
        print_table(
            ("Name", "Users", "Last run (UTC)", "Source"),
            (["unknown" if cell is None else cell for cell in row] for row in rows),
        )


@command.command()
@_name_or_path
@yes_option
@options.as_json
@click.pass_context
def remove(context: click.Context, name_or_path: str, yes: bool, as_json: bool) -> None:
    """Delete a warehouse, with its daily totals and closed months. Those cannot be rebuilt.

    It asks first on a terminal, and needs --yes elsewhere. People's files and the record of
    erasures stay.
    """
    from amicus.admin import warehouses

    found = warehouses.find(name_or_path)
    what = (
        f"the warehouse {found.name} ({counted(found.users, 'user')}) with its fleet_totals:"
        " the trend and the closed months, which no run can rebuild"
    )
    if not yes:
        if not sys.stdin.isatty():
            raise click.UsageError(f"there is no terminal to ask on; pass --yes to delete {what}")
        confirm(f"Delete {what}?")
    warehouses.remove(found.name)
    if as_json or _group_has_json(context):
        print_json({"removed": found})
    else:
        say(f"Deleted {what}.")


@command.command()
@_name_or_path
@click.argument("month")
@options.as_json
@click.pass_context
def recount(context: click.Context, name_or_path: str, month: str, as_json: bool) -> None:
    """Replace the closed figure of MONTH (YYYY-MM) with the total that the last run found.

    Use it after a run that counted too much. A closed figure falls in no other way.
    """
    if not re.fullmatch(r"[0-9]{4}-(0[1-9]|1[0-2])", month):
        raise click.UsageError(f"MONTH must be YYYY-MM, not {month!r}")
    from amicus.admin import warehouses

    done = warehouses.recount(warehouses.find(name_or_path).name, month)
    if as_json or _group_has_json(context):
        print_json(done)
    else:
        say(f"{month} was {_standing(done.before)}. It is now {_standing(done.after)}.")


def _standing(closed: dict[str, Any] | None) -> str:
    if closed is None:
        return "not closed"
    if closed["queries"] is None:
        return "closed at a figure that is withheld"
    return f"closed at {closed['queries']:,} queries by {closed['askers']:,} people"
