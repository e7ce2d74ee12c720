from datetime import datetime
from pathlib import Path

import click

from amicus.cli import options, running, summary


@click.command("run")
@click.argument("path", type=options.PATH)
@click.option("--force", is_flag=True, help="Write every profile, even one that is up to date.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and write nothing.")
@click.option(
    "--app-compat/--no-app-compat",
    default=None,
    help="Store the hash that the shipped app computes, so that it sends our profile."
    " Each file remembers the choice.",
)
@options.scripture_db
@click.option(
    "--workers",
    metavar="N",
    type=click.IntRange(1, 256),
    envvar="AMICUS_WORKERS",
    show_envvar=True,
    help="Processes that read and write files.  [default: by the work and the cores]",
)
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    envvar="AMICUS_SCHEDULER",
    show_envvar=True,
    help="Read and write on a Dask cluster whose workers see the same paths.",
)
@options.as_of
@options.as_json
def command(
    path: Path,
    force: bool,
    dry_run: bool,
    app_compat: bool | None,
    scripture_db: Path | None,
    workers: int | None,
    scheduler: str | None,
    as_of: datetime | None,
    as_json: bool,
) -> int:
    """Bring profiles and monthly usage up to date in PATH: a user.db, or a folder of them."""
    from amicus.fleet.refresh import Options

    asked = Options(as_of, force, app_compat, scripture_db, workers, scheduler, dry_run=dry_run)
    result = running.run(path, asked)
    summary.show(result, as_json=as_json)
    return 1 if result["failed"] else 0
