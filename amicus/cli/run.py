from pathlib import Path
from typing import Any

import click

from amicus.cli import options, running, summary
from amicus.settings import load_settings


@click.command("run")
@click.argument("path", type=options.PATH)
@click.option("--force", is_flag=True, help="Write every profile, even one up to date or in use.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and write nothing.")
@click.option(
    "--no-history", is_flag=True, help="Leave no run in Dagster's history. Quicker, for cron."
)
@options.write_back
@options.of_a_run
def command(path: Path, dry_run: bool, no_history: bool, as_json: bool, **asked: Any) -> int:
    """Bring profiles and monthly usage up to date in PATH: a user.db, or a folder of them."""
    settings = load_settings(source=path, **asked)
    result = running.run(settings, dry_run=dry_run, with_history=not no_history)
    summary.show(result, as_json=as_json)
    return 1 if result["failed"] else 0
