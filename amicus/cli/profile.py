from datetime import datetime
from pathlib import Path
from typing import Any

import click

import amicus
from amicus import times
from amicus.cli import one_file, options
from amicus.cli.output import print_json, say, say_wrapped, warn_of_later_activity
from amicus.store import documents

_section = click.argument("section")
_STATUS = {
    "included": "included",
    "hidden": "left out: hidden by choice",
    "off": "left out: it is optional, and `amicus profile unhide` turns it on",
    "rule_not_met": "left out: the rule is not met",
    "thin_profile": "left out: too little history yet for more than a thin profile",
    "over_budget": "left out: no room within {rules.max_tokens} tokens",
}
_OPTED_OUT = (
    "No profile: this person has turned Amicus off, or has not consented where that is required."
)


_shared = options.together(
    *(options.scripture_db, options.rules, options.require_opt_in, options.app_waits),
    *(options.as_of, options.as_json),
)


@click.group("profile")
def command() -> None:
    """See and control the profile that is sent with each AI query."""


@command.command()
@options.one_file
@click.option("--force", is_flag=True, help="Regenerate it, even if it is up to date.")
@click.option("--explain", is_flag=True, help="Give each section's rule, and the numbers.")
@_shared
def show(
    path: Path, force: bool, explain: bool, as_of: datetime | None, as_json: bool, **given: Any
) -> None:
    """Show the profile, regenerating it if it is out of date."""
    with one_file.opened(path, **given) as db:
        profile = db.profile.generate(force, as_of)
        sections = db.profile.explain(as_of, all_sections=not as_json) if explain else []
    _warn(profile, as_of)
    if as_json:
        print_json(documents.of_profile(profile) | ({"sections": sections} if explain else {}))
        return
    print_profile(profile)
    for section in sections:
        say()
        say(
            f"{section.section}: {_STATUS[section.status].format(rules=db.profile.rules)}",
            bold=True,
        )
        say(f"  rule:   {section.rule}")
        say(f"  found:  {section.evidence}")


@command.command()
@options.one_file
@_section
@_shared
def hide(path: Path, section: str, as_of: datetime | None, as_json: bool, **given: Any) -> None:
    """Keep a section out of what is sent. The choice outlasts runs and `clear`."""
    with one_file.opened(path, **given) as db:
        _print(db.profile.hide(_known(section, db), as_of), as_of, as_json)


@command.command()
@options.one_file
@_section
@_shared
def unhide(path: Path, section: str, as_of: datetime | None, as_json: bool, **given: Any) -> None:
    """Send a hidden section again, or turn on an optional one."""
    with one_file.opened(path, **given) as db:
        _print(db.profile.unhide(_known(section, db), as_of), as_of, as_json)


@command.command()
@options.one_file
@options.as_json
def clear(path: Path, as_json: bool, **given: Any) -> None:
    """Remove the cached profile. The next call or run makes a new one."""
    with one_file.opened(path, **given) as db:
        db.profile.clear()
    if as_json:
        print_json({"cleared": True})
    else:
        say("The cached profile is removed.")


def _known(section: str, db: amicus.Database) -> str:
    if section not in db.profile.sections:
        raise click.UsageError(
            f"SECTION must be one of {', '.join(db.profile.sections)}, not {section!r}"
        )
    return section


def print_profile(profile: amicus.Profile) -> None:
    if profile.opted_out:
        say_wrapped(_OPTED_OUT)
        return
    say_wrapped(profile.prose or "(Nothing is sent: every section that applies is hidden.)")
    say()
    origin = "from the cache" if profile.cache_hit else "new"
    origin = origin if profile.stored else f"not stored: {profile.why_not_stored}"
    when = f"{times.to_app(profile.generated_at)} UTC"
    say(f"{profile.token_count} tokens, generated {when} ({origin})")
    for label, names in (
        ("Preferred scholars", profile.preferred_scholars),
        ("Preferred traditions", profile.preferred_traditions),
        ("Hidden sections", profile.hidden_sections),
    ):
        if names:
            say(f"{label}: {', '.join(names)}")


def _warn(profile: amicus.Profile, as_of: datetime | None) -> None:
    if as_of and profile.has_later_activity:
        warn_of_later_activity("this file")


def _print(profile: amicus.Profile, as_of: datetime | None, as_json: bool) -> None:
    _warn(profile, as_of)
    if as_json:
        print_json(documents.of_profile(profile))
    else:
        print_profile(profile)
        if profile.opted_out:
            say("The choice is stored, for when there is one.")
