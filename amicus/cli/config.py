import json
from pathlib import Path

import click

from amicus.cli import options
from amicus.cli.output import print_json, print_table, say
from amicus.profile import rules_file
from amicus.settings import LASTING, load_settings


@click.command("config")
@options.config
@options.as_json
def command(config: Path | None, as_json: bool) -> None:
    """Show each setting, and where its value comes from.

    A flag wins over a variable, that over the project file, and that over the default.
    """
    settings = load_settings(config=config)
    values = {name: getattr(settings, name) for name in LASTING}
    if settings.rules:
        rules = rules_file.values_in(settings.rules)  # A wrong rule is named here too.
        if settings.rules == settings.config:
            values["rules"] = rules
    if as_json:
        print_json({n: {"value": v, "origin": settings.origin(n)} for n, v in values.items()})
        return
    say(f"Project file: {settings.config or 'none'}")
    say()
    print_table(
        ("Setting", "Value", "From"),
        ((name, _shown(value), settings.origin(name)) for name, value in values.items()),
    )


def _shown(value: object) -> str:
    if value is None:
        return "-"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
