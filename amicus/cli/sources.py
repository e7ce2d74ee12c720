import sys

import click

from amicus import home, times
from amicus.cli import options
from amicus.cli.chats_delete import confirm, yes_option
from amicus.cli.output import print_json, print_table, say
from amicus.profile.words import counted


@click.group("sources", invoke_without_command=True)
@options.as_json
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List the warehouses in AMICUS_HOME, or remove one."""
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
@click.argument("name_or_path")
@yes_option
@options.as_json
@click.pass_context
def remove(context: click.Context, name_or_path: str, yes: bool, as_json: bool) -> None:
    """Delete a warehouse, with its daily totals and closed months. Those cannot be rebuilt.

    It asks first on a terminal, and needs --yes elsewhere. People's files and the record of
    erasures stay.
    """
    if not name_or_path:  # An unset shell variable must not stand for the current folder.
        raise click.UsageError("NAME_OR_PATH is empty")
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
    if as_json or (context.parent and context.parent.params["as_json"]):
        print_json({"removed": found})
    else:
        say(f"Deleted {what}.")
