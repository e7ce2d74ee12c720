import shlex
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

import click

import amicus
from amicus import demo, home, times
from amicus.cli import options, running, summary
from amicus.cli.output import print_json, say
from amicus.cli.profile import print_profile
from amicus.cli.usage import print_months
from amicus.settings import RECORDED, SHARED_VARIABLES, Settings, load_settings
from amicus.store import documents

_EARLIER_WEEKS = 3
_MOST_USERS_WITH_A_PAST = 100  # For more, earlier runs would take too long.


@click.command("demo")
@click.argument("folder", metavar="[DIR]", required=False, type=options.PATH)
@click.option(
    "--users",
    metavar="N",
    type=click.IntRange(min=1),
    default=25,
    show_default=True,
    help="How many sample files to make.",
)
@options.as_of
@options.as_json
def command(folder: Path | None, users: int, as_of: datetime | None, as_json: bool) -> int:
    """Make sample users in DIR (default: under AMICUS_HOME), run the pipeline, show one, report.

    Earlier samples there are made afresh, and lose what you changed in them.
    """
    as_of = times.resolve(as_of)
    folder = folder or home.private_folder(home.demo())
    _run_earlier_weeks(folder, users, as_of)
    first = _make_users(folder, users, as_of)
    result = running.run(settings := _settings(folder, as_of), with_history=True)
    report = _write_report(settings)
    with amicus.open(first) as db:
        profile, months = db.profile.inspect(as_of), db.usage.monthly()
    if as_json:
        shown = {"path": first, "profile": documents.of_profile(profile), "monthly": months}
        print_json(result | {"folder": folder, "example": shown, "report": report})
    else:
        say(f"Sample users are in {folder}")
        summary.show(result, as_json=False)
        say(f"\nThe profile of {first.name}", bold=True)
        print_profile(profile)
        say("\nTheir monthly usage", bold=True)
        print_months(months)
        say("\nThe fleet report, for a browser", bold=True)
        say(f"  {report}")
        _suggest(folder, first)
    return 1 if result["failed"] else 0


def _make_users(folder: Path, users: int, as_of: datetime) -> Path:
    """Returns the first."""
    made = count(1)
    with running.progress_bar() as bar, running.private_files():
        return demo.generate(
            folder,
            users,
            as_of=as_of,
            opt_outs=True,
            progress=lambda: bar("Making users", next(made), users),
        )[0]


def _run_earlier_weeks(folder: Path, users: int, as_of: datetime) -> None:
    """Start the trend afresh: make the smaller sample of each earlier week, and total it."""
    from amicus.fleet.run import refresh
    from amicus.report import stored, totals

    _make_users(folder, 1, as_of)  # First, since it refuses a folder of real users.
    with running.started(_settings(folder, as_of)) as (warehouse, *_):
        stored.edit_totals(warehouse, lambda days: days.clear())
    for weeks in range(_EARLIER_WEEKS if users <= _MOST_USERS_WITH_A_PAST else 0, 0, -1):
        then = as_of - timedelta(weeks=weeks)
        _make_users(folder, round(users * (1 - weeks / 12)), then)
        with running.started(settings := _settings(folder, then)) as (warehouse, pipeline, _):
            refresh(warehouse, pipeline, settings, [totals.NAME])
            # That sample has other histories than today's, so it closes none of its months.
            stored.edit_totals(warehouse, lambda days: days.with_columns(closed_months=[]))


def _write_report(settings: Settings) -> Path:
    from amicus.report import page, stored

    with running.started(settings) as (warehouse, pipeline, _):
        # Each run saw the sample as it stood on that run's day, so all of them belong in the trend.
        stored.edit_totals(warehouse, lambda days: days.with_columns(is_live=True))
        found = stored.read_figures(warehouse, pipeline, settings)
        return stored.write_page(warehouse, page.render(found))


def _settings(folder: Path, as_of: datetime) -> Settings:
    """The samples are ours and new, so they may be fewer than before, and of any time."""
    return load_settings(
        variables=SHARED_VARIABLES,  # The project's own warehouse must not get sample users.
        find_file=False,
        source=folder,
        as_of=as_of,
        accept_removals=True,
        force=True,
        reset=RECORDED,
    )


def _suggest(folder: Path, first: Path) -> None:
    say("\nTry next", bold=True)
    say(f"  amicus profile show {shlex.quote(str(first))} --explain")
    say(f"  amicus ui {shlex.quote(str(first))}")
    say("  amicus dev" + ("" if folder == home.demo() else f" {shlex.quote(str(folder))}"))
