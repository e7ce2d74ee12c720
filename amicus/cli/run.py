from pathlib import Path
from typing import Any

import click

from amicus.cli import options, running, summary


@click.command("run")
@click.argument("path", type=options.PATH)
@click.option("--force", is_flag=True, help="Write every profile, even one that is up to date.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and write nothing.")
@click.option(
    "--no-history", is_flag=True, help="Leave no run in Dagster's history. Quicker, for cron."
)
@options.app_compat
@options.rules
@options.require_opt_in
@options.scripture_db
@options.workers
@options.scheduler
@options.as_of
@options.as_json
def command(path: Path, no_history: bool, as_json: bool, **asked: Any) -> int:
    """Bring profiles and monthly usage up to date in PATH: a user.db, or a folder of them."""
    result = running.run(path, with_history=not no_history, **asked)
    summary.show(result, as_json=as_json)
    return 1 if result["failed"] else 0
