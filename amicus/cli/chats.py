"""`amicus chats`: look at conversations, rename and pin them."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from amicus.chats.model import markers
from amicus.chats.storage.reading import no_thread
from amicus.chats.transfer import transcript
from amicus.cli import chats_delete, chats_files, one_file, options
from amicus.cli.output import print_json, print_table, say
from amicus.text import one_line

thread_argument = click.argument("thread_id", metavar="THREAD")


@click.group(
    "chats",
    commands=[
        chats_delete.delete,
        chats_delete.clear,
        chats_delete.wipe,
        chats_files.import_files,
        chats_files.export,
    ],
)
def command() -> None:
    """List, search, change, import and export conversations."""


@command.command("list")
@options.one_file
@click.option(
    "--limit", type=click.IntRange(min=1), default=50, show_default=True, help="At most this many."
)
@click.option("--offset", type=click.IntRange(min=0), default=0, help="Skip this many first.")
@options.as_json
def list_threads(path: Path, limit: int, offset: int, as_json: bool, **given: Any) -> None:
    """List threads: pinned first, then the latest."""
    with one_file.opened(path, **given) as db:
        found = db.chats.list_threads(limit + 1, offset)
    threads = found[:limit]
    if as_json:
        print_json(threads)
    elif threads:
        print_table(
            ("Thread", "Pinned", "Last message (UTC)", "Title"),
            (
                (t.thread_id, "yes" if t.pinned else "", _minute(t.last_message_at), t.title)
                for t in threads
            ),
        )
    else:
        say("No more conversations." if offset else "No conversations yet.")
    if len(found) > limit:
        say(f"There are more: add --offset {offset + limit}, or raise --limit.", err=True)


@command.command()
@options.one_file
@thread_argument
@options.as_json
def show(path: Path, thread_id: str, as_json: bool, **given: Any) -> None:
    """Print a thread's messages, with their sources."""
    with one_file.opened(path, **given) as db:
        thread, session = db.chats.get_thread(thread_id), db.sessions.load(thread_id)
    if thread is None or session is None:
        raise no_thread(thread_id)
    if as_json:
        print_json(asdict(thread) | {"messages": session.messages})
        return
    say(one_line(thread.title), bold=True)
    facts = (thread.pinned and "pinned", thread.chapter_ref, thread.model, thread.provider)
    say(one_line(" · ".join([thread.thread_id, *(fact for fact in facts if fact)])))
    for message in session.messages:
        origin = message.imported_from and f"imported from {message.imported_from}"
        heading = (message.role, origin, f"{_minute(message.created_at)} UTC")
        say("\n" + one_line(" · ".join(filter(None, heading))), bold=True)
        if message.content:
            say(markers.labelled(message.content, message.citations))
        for note in transcript.beside_words(message):
            say(f"  {one_line(note)}")
        for citation in message.citations:
            say("  Source: " + one_line(f"{citation.display_label} ({citation.chunk_id})"))
        for follow_up in message.follow_ups:
            say(f"  Follow-up: {one_line(follow_up)}")


@command.command()
@options.one_file
@click.argument("text")
@click.option("--limit", type=click.IntRange(min=1), help="At most this many.  [default: all]")
@click.option("--exact", is_flag=True, help="Ignore only case; read only titles and messages.")
@options.as_json
def search(
    path: Path, text: str, limit: int | None, exact: bool, as_json: bool, **given: Any
) -> None:
    """Find TEXT in titles, chapters, messages, their follow-ups and the labels of their sources.

    Case, accents, Hebrew points, the shapes of quotes and dashes, spacing and Markdown's markup
    are ignored.
    """
    with one_file.opened(path, **given) as db:
        found = db.chats.search(text, limit and limit + 1, exact)
    hits = found[:limit]
    if as_json:
        print_json(hits)
    elif hits:
        print_table(
            ("Thread", "Title", "Match"),
            (
                (h.thread_id, h.title, "(the title)" if h.found_in == "title" else h.snippet)
                for h in hits
            ),
        )
    else:
        say("No matches.")
    if len(found) > len(hits):
        say("There are more: raise --limit.", err=True)


@command.command()
@options.one_file
@thread_argument
@click.argument("title")
@options.as_json
def rename(path: Path, thread_id: str, title: str, as_json: bool, **given: Any) -> None:
    """Give a thread a new title."""
    with one_file.opened(path, **given) as db:
        _done(db.chats.rename(thread_id, title), f"Renamed {thread_id}.", as_json)


@command.command()
@options.one_file
@thread_argument
@options.as_json
def pin(path: Path, thread_id: str, as_json: bool, **given: Any) -> None:
    """Keep a thread at the top of the list."""
    with one_file.opened(path, **given) as db:
        _done(db.chats.set_pinned(thread_id, True), f"Pinned {thread_id}.", as_json)


@command.command()
@options.one_file
@thread_argument
@options.as_json
def unpin(path: Path, thread_id: str, as_json: bool, **given: Any) -> None:
    """Let a thread take its place by date."""
    with one_file.opened(path, **given) as db:
        _done(db.chats.set_pinned(thread_id, False), f"Unpinned {thread_id}.", as_json)


def _done(result: object, sentence: str, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        say(sentence)


def _minute(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"
