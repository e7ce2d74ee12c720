import os
from typing import Any

import click

from amicus.cli import options, running, summary
from amicus.settings import load_settings


@click.command("run")
@options.source
@click.option("--force", is_flag=True, help="Write every profile, even one up to date or in use.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and write nothing.")
@click.option(
    "--history/--no-history",
    default=None,
    help="Go through Dagster, so that the run shows in its UI. That takes a few seconds more."
    "  [default: only if DAGSTER_HOME is set]",
)
@options.write_back
@options.of_a_run
def command(dry_run: bool, as_json: bool, **given: Any) -> int:
    """Bring profiles and monthly usage up to date in PATH: a user.db, or a folder of them."""
    settings = load_settings(**given)
    has_instance = bool(os.environ.get("DAGSTER_HOME"))
    with_history = has_instance if settings.history is None else settings.history
    result = running.run(settings, dry_run=dry_run, with_history=with_history)
    summary.show(result, as_json=as_json)
    return 1 if result["failed"] else 0
