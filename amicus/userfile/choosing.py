"""Storing a person's choice. It depends on no history, so a busy file cannot put it off."""

from collections.abc import Callable

from amicus.sqlite.connection import Connection
from amicus.userfile.extract import extract
from amicus.userfile.stored import Choices, delete_daily_prompt, write_stored


def choose(
    connection: Connection, change: Callable[[Choices], Choices], require_opt_in: bool
) -> None:
    """Change the choices, and delete the cached row with them, since it ignores the new ones."""
    connection.require_writable()
    connection.require_sound()
    with connection.write() as con:
        state, _ = extract(connection, lambda state: (), require_opt_in=require_opt_in)
        before, old = state.stored, state.stored.choices or Choices()
        if (new := change(old)) != old:
            write_stored(con, before, before._replace(row=None, cache_stamp=None, choices=new))
        if set(new.hidden) - set(old.hidden):
            delete_daily_prompt(con)
