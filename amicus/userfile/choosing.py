"""Storing a person's choice. It depends on no history, so a busy file cannot put it off."""

from collections.abc import Callable

from amicus.sqlite.connection import Connection
from amicus.userfile.extract import extract
from amicus.userfile.stored import Choices, delete_daily_prompt, write_stored


def choose(
    connection: Connection, change: Callable[[Choices], Choices], require_opt_in: bool
) -> None:
    """The cached row goes in the same transaction, since it knows nothing of the new choice."""
    connection.require_writable()
    connection.require_sound()
    with connection.write() as con:
        before = extract(
            connection, require_opt_in=require_opt_in, sources=lambda stored: (), with_copies=False
        ).stored
        if (choices := change(before.choices)) != before.choices:
            write_stored(con, before, before._replace(row=None, cache_stamp=None, choices=choices))
        if set(choices.hidden) - set(before.choices.hidden):
            delete_daily_prompt(con)
