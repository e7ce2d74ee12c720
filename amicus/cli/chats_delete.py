"""`amicus chats delete`, `clear` and `wipe`."""

import shlex
from pathlib import Path
from typing import Any

import click

from amicus.chats.storage.reading import no_thread
from amicus.cli import one_file, options
from amicus.cli.output import print_json, say
from amicus.errors import LockedError
from amicus.profile.words import counted
from amicus.settings import load_settings
from amicus.sqlite import wiping
from amicus.store import database
from amicus.text import one_line

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


@click.command()
@options.one_file
@click.argument("thread_id", metavar="THREAD")
@yes_option
@options.as_json
def delete(path: Path, thread_id: str, yes: bool, as_json: bool, **given: Any) -> None:
    """Delete a thread and its messages, for good."""
    with one_file.opened(path, **given) as db:
        if not yes:
            if (thread := db.chats.get_thread(thread_id)) is None:
                raise no_thread(thread_id)
            confirm(f'Delete "{one_line(thread.title)}" and its messages?')
        db.chats.delete(thread_id)
        pending = db.chats.wipe_pending()
    _report(path, 1, thread_id, pending=pending, as_json=as_json)


@click.command()
@options.one_file
@click.option("--keep-usage", is_flag=True, help="Keep the usage counts, and so the quota.")
@yes_option
@options.as_json
def clear(path: Path, keep_usage: bool, yes: bool, as_json: bool, **given: Any) -> None:
    """Delete every conversation, the usage counts and the cached profile, for good."""
    rest = ("" if keep_usage else ", the usage counts") + " and the cached profile"
    with one_file.opened(path, **given) as db:
        if not yes:
            confirm(f"Delete every conversation{rest}?")
        deleted = db.chats.clear(keep_usage=keep_usage)
        pending = db.chats.wipe_pending()
    what = counted(deleted, "conversation") + rest
    _report(path, deleted, what, pending=pending, as_json=as_json)


@click.command()
@options.one_file
@options.as_json
def wipe(path: Path, as_json: bool, **given: Any) -> None:
    """Remove all traces of deleted text, whoever deleted it."""
    with database.connected(path, load_settings(**given)) as connection:
        if not wiping.is_pending(connection):
            with connection.write() as con:
                wiping.require(con)
        done = wiping.finish(connection)
    if not done:
        raise LockedError(path, "another program has it open; close that, and try again")
    if as_json:
        print_json({"wipe_pending": False})
    else:
        say(f"No deleted text is left in {path}.")


def _report(path: Path, count: int, what: str, *, pending: bool, as_json: bool) -> None:
    if as_json:
        print_json({"deleted": count} | ({"wipe_pending": True} if pending else {}))
    else:
        say(f"Deleted {what}.")
    if pending:  # The library has just logged why.
        say(f"To finish the wipe later, run: amicus chats wipe {shlex.quote(str(path))}", err=True)


def confirm(question: str) -> None:
    try:
        click.confirm(question, abort=True, err=True)
    except click.Abort as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise
        raise click.ClickException("nothing was deleted; answer y, or pass --yes") from None
