from dataclasses import astuple
from datetime import datetime
from pathlib import Path

import click

import amicus
from amicus import times
from amicus.cli import options
from amicus.cli.output import print_json, print_table, say
from amicus.store.usage import MONTH_HEADERS


@click.command("usage")
@options.db
@options.as_of
@options.as_json
def command(path: Path, as_of: datetime | None, as_json: bool) -> None:
    """Show queries today and this month (UTC), and by month."""
    as_of = times.resolve(as_of)
    with amicus.open(path) as db:
        today, this_month = db.usage.today(as_of), db.usage.this_month(as_of)
        months = db.usage.monthly(live=True)  # The stored rows outlast the app's Clear History.
    if as_json:
        print_json({"today": today, "this_month": this_month, "monthly": months})
        return
    say(f"Queries today: {today}")
    say(f"Queries this month: {this_month}")
    say()
    print_months(months)


def print_months(months: list[amicus.MonthlyUsage]) -> None:
    if months:
        print_table(MONTH_HEADERS, map(astuple, months))
    else:
        say("No monthly rows: there are no queries or chats, or Amicus is off.")
