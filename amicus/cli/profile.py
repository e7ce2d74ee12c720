from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import click

import amicus
from amicus import times
from amicus.cli import options
from amicus.cli.output import print_json, say, say_wrapped
from amicus.profile import rules
from amicus.profile.sections import SECTIONS

_section = click.argument("section", type=click.Choice([section.name for section in SECTIONS]))
_STATUS = {
    "included": "included",
    "hidden": "left out: hidden by choice",
    "rule_not_met": "left out: the rule is not met",
    "thin_profile": "left out: too little history yet for more than a thin profile",
    "over_budget": f"left out: no room within {rules.MAX_TOKENS} tokens",
}


@click.group("profile")
def command() -> None:
    """See and control the profile that is sent with each AI query."""


@command.command()
@options.db
@click.option("--force", is_flag=True, help="Regenerate it, even if it is up to date.")
@click.option("--explain", is_flag=True, help="Give each section's rule, and the numbers.")
@options.scripture_db
@options.as_of
@options.as_json
def show(
    path: Path,
    force: bool,
    explain: bool,
    scripture_db: Path | None,
    as_of: datetime | None,
    as_json: bool,
) -> None:
    """Show the profile, regenerating it if it is out of date."""
    as_of = times.resolve(as_of)
    with amicus.open(path, scripture_db=scripture_db) as db:
        profile = db.profile.generate(force, as_of)
        sections = db.profile.explain(as_of) if explain else []
    if as_json:
        print_json(as_dict(profile) | ({"sections": sections} if explain else {}))
        return
    print_profile(profile)
    for section in sections:
        say()
        say(f"{section.section}: {_STATUS[section.status]}", bold=True)
        say(f"  rule:   {section.rule}")
        say(f"  found:  {section.evidence}")


@command.command()
@options.db
@_section
@options.scripture_db
@options.as_of
@options.as_json
def hide(
    path: Path, section: str, scripture_db: Path | None, as_of: datetime | None, as_json: bool
) -> None:
    """Keep a section out of what is sent. The choice outlasts runs and `clear`."""
    with amicus.open(path, scripture_db=scripture_db) as db:
        _print(db.profile.hide(section, as_of), as_json)


@command.command()
@options.db
@_section
@options.scripture_db
@options.as_of
@options.as_json
def unhide(
    path: Path, section: str, scripture_db: Path | None, as_of: datetime | None, as_json: bool
) -> None:
    """Send a hidden section again."""
    with amicus.open(path, scripture_db=scripture_db) as db:
        _print(db.profile.unhide(section, as_of), as_json)


@command.command()
@options.db
@options.as_json
def clear(path: Path, as_json: bool) -> None:
    """Remove the cached profile. The next call or run makes a new one."""
    with amicus.open(path) as db:
        db.profile.clear()
    if as_json:
        print_json({"cleared": True})
    else:
        say("The cached profile is removed.")


def as_dict(profile: amicus.Profile) -> dict[str, object]:
    return asdict(profile) | {"token_count": profile.token_count}


def print_profile(profile: amicus.Profile) -> None:
    say_wrapped(profile.prose or "(Nothing is sent: every section that applies is hidden.)")
    say()
    origin = "from the cache" if profile.cache_hit else "new"
    when = f"{times.to_app(profile.generated_at)} UTC"
    say(f"{profile.token_count} tokens, generated {when} ({origin})")
    for label, names in (
        ("Preferred scholars", profile.preferred_scholars),
        ("Preferred traditions", profile.preferred_traditions),
        ("Hidden sections", profile.hidden_sections),
    ):
        if names:
            say(f"{label}: {', '.join(names)}")


def _print(profile: amicus.Profile, as_json: bool) -> None:
    if as_json:
        print_json(as_dict(profile))
    else:
        print_profile(profile)
