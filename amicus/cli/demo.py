import shlex
from datetime import datetime
from itertools import count
from pathlib import Path

import click

import amicus
from amicus import demo, home, times
from amicus.cli import options, running, summary
from amicus.cli.output import print_json, say
from amicus.cli.profile import as_dict, print_profile
from amicus.cli.usage import print_months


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
    """Make sample users in DIR (default: under AMICUS_HOME), run the pipeline, show one.

    Earlier samples there are made afresh, and lose what you changed in them.
    """
    as_of = times.resolve(as_of)
    folder = folder or home.private_folder(home.demo())
    with running.progress_bar() as progress, running.private_files():
        made = count(1)
        first, *_ = demo.generate(
            folder, users, as_of=as_of, progress=lambda: progress("Making users", next(made), users)
        )
    result = running.run(folder, as_of=as_of)
    with amicus.open(first) as db:
        profile, months = db.profile.inspect(as_of), db.usage.monthly()
    if as_json:
        shown = {"path": first, "profile": as_dict(profile), "monthly": months}
        print_json(result | {"folder": folder, "example": shown})
    else:
        say(f"Sample users are in {folder}")
        summary.show(result, as_json=False)
        say(f"\nThe profile of {first.name}", bold=True)
        print_profile(profile)
        say("\nTheir monthly usage", bold=True)
        print_months(months)
        _suggest(folder, first)
    return 1 if result["failed"] else 0


def _suggest(folder: Path, first: Path) -> None:
    say("\nTry next", bold=True)
    say(f"  amicus profile show {shlex.quote(str(first))} --explain")
    say(f"  amicus ui {shlex.quote(str(first))}")
    say("  amicus dev" + ("" if folder == home.demo() else f" {shlex.quote(str(folder))}"))
