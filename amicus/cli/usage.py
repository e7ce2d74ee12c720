from dataclasses import astuple
from datetime import datetime
from pathlib import Path
from typing import Any

import click

import amicus
from amicus import times
from amicus.cli import one_file, options
from amicus.cli.output import print_json, print_table, say
from amicus.store import documents
from amicus.store.usage import MONTH_HEADERS


@click.command("usage")
@options.one_file
@options.as_of
@options.as_json
def command(path: Path, as_of: datetime | None, as_json: bool, **given: Any) -> None:
    """Show queries today and this month (UTC), and by month."""
    with one_file.opened(path, **given) as db:
        usage = documents.of_usage(db.usage, times.resolve(as_of))
    if as_json:
        print_json(usage)
        return
    say(f"Queries today: {usage['today']}")
    say(f"Queries this month: {usage['this_month']}")
    say()
    print_months(usage["monthly"])


def print_months(months: list[amicus.MonthlyUsage]) -> None:
    if months:
        print_table(MONTH_HEADERS, map(astuple, months))
    else:
        say("No monthly rows: there are no queries or chats, or Amicus is off.")
