from pathlib import Path

import click

import amicus
from amicus.cli import options
from amicus.cli.output import print_json, say
from amicus.sqlite import migrations


@click.command("init")
@options.db
@options.as_json
def command(path: Path, as_json: bool) -> None:
    """Create DB, or bring the Amicus tables in it up to date."""
    amicus.open(path, create=True).close()
    version = len(migrations.names())
    if as_json:
        print_json({"path": path, "format": version})
    else:
        say(f"{path} is ready (format {version}).")
