"""`amicus chats delete` and `amicus chats clear`."""

from pathlib import Path

import click

import amicus
from amicus.chats.reading import no_thread
from amicus.cli import options
from amicus.cli.output import print_json, say
from amicus.profile.words import counted
from amicus.text import one_line

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


@click.command()
@options.db
@click.argument("thread_id", metavar="THREAD")
@yes_option
@options.as_json
def delete(path: Path, thread_id: str, yes: bool, as_json: bool) -> None:
    """Delete a thread and its messages, for good."""
    with amicus.open(path) as db:
        if not yes:
            if (thread := db.chats.get_thread(thread_id)) is None:
                raise no_thread(thread_id)
            _confirm(f'Delete "{one_line(thread.title)}" and its messages?')
        db.chats.delete(thread_id)
    if as_json:
        print_json({"deleted": 1})
    else:
        say(f"Deleted {thread_id}.")


@click.command()
@options.db
@yes_option
@options.as_json
def clear(path: Path, yes: bool, as_json: bool) -> None:
    """Delete every conversation, the usage counts and the cached profile, for good."""
    with amicus.open(path) as db:
        if not yes:
            _confirm("Delete every conversation, the usage counts and the cached profile?")
        deleted = db.chats.clear()
    threads = counted(deleted, "conversation")
    if as_json:
        print_json({"deleted": deleted})
    else:
        say(f"Deleted {threads}, the usage counts and the cached profile.")


def _confirm(question: str) -> None:
    try:
        click.confirm(question, abort=True, err=True)
    except click.Abort as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise
        raise click.ClickException("nothing was deleted; answer y, or pass --yes") from None
