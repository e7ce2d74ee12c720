from pathlib import Path
from typing import Any

import click

from amicus.cli import one_file, options
from amicus.cli.output import print_json, say
from amicus.sqlite import migrations


@click.command("init")
@options.one_file
@options.as_json
def command(path: Path, as_json: bool, **given: Any) -> None:
    """Create DB, or bring the Amicus tables in it up to date."""
    one_file.opened(path, create=True, **given).close()
    version = len(migrations.names())
    if as_json:
        print_json({"path": path, "format": version})
    else:
        say(f"{path} is ready (format {version}).")
