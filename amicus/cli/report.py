import re
from pathlib import Path
from typing import Any

import click

from amicus.cli import options
from amicus.cli.output import print_json, say
from amicus.engine import builtin
from amicus.errors import writing_to
from amicus.profile import rules_file
from amicus.settings import load_settings


@click.command("report")
@options.source
@click.option("--output", "-o", metavar="FILE", type=options.PATH, help="The HTML file to write.")
@options.config
@options.rules
@options.warehouse
@options.as_json
def command(output: Path | None, as_json: bool, **given: Any) -> None:
    """Write one page of totals on PATH's use, profiles, study and health, to pass round.

    It shows the warehouse as the last run left it. Of the rules it takes quotas and sections.
    """
    if not output and not as_json:
        raise click.UsageError("give --output FILE for the page, or --json for its numbers")
    settings = load_settings(**given)
    if output and _may_be_a_database(output, settings.path()):
        raise click.UsageError(f"--output {output} could replace a database; name an .html file")
    from amicus.report import stored
    from amicus.warehouse.locating import folder_of
    from amicus.warehouse.store import locked

    pipeline = builtin.assemble(rules_file.load(settings.rules))
    if not folder_of(settings).is_dir():
        raise stored.no_warehouse(settings)
    with locked(folder_of(settings)) as tables:
        found = stored.read_figures(tables, pipeline, settings)
    for warning in found.warnings:
        say(f"warning: {warning}", err=True)
    if output:
        from amicus.report import page

        content = page.render(found)
        with writing_to(output):
            output.write_text(content, encoding="utf-8")
    if as_json:
        print_json(found)
    else:
        say(f"Wrote {output}, from the warehouse as of {found.as_of:%Y-%m-%d %H:%M} UTC.")


def _may_be_a_database(output: Path, source: Path) -> bool:
    real = output.resolve()
    is_named_so = re.search(r"\.db(-wal|-shm|-journal)?$", real.name, re.IGNORECASE)
    return bool(is_named_so) or (real.is_file() and real == source.resolve())
