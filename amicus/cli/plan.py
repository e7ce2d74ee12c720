"""`amicus plan`: what a run would change, before it does."""

from collections.abc import Iterator
from dataclasses import astuple
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, Any

import click

from amicus.cli import options, running, summary
from amicus.cli.output import print_json, print_table, say, say_wrapped
from amicus.profile.words import counted
from amicus.settings import load_settings
from amicus.text import one_line

if TYPE_CHECKING:
    from amicus.fleet.plan import Change

_WORDS_AROUND = 6


@click.command("plan")
@options.source
@click.option(
    "--examples",
    metavar="N",
    type=click.IntRange(min=0),
    default=3,
    show_default=True,
    help="Show this many of the profiles that change.",
)
@options.write_back
@options.of_a_run
def command(examples: int, as_json: bool, **given: Any) -> int:
    """Say what `amicus run PATH` would change, and change nothing."""
    settings = load_settings(**given)
    with running.started(settings, dry_run=True) as (warehouse, pipeline, progress):
        from amicus.fleet.plan import plan

        found = plan(warehouse, pipeline, settings, progress)
        result = summary.of(warehouse, settings) | {
            "changed": len(found.changes),
            "removed": found.removed,
            "sections": found.sections,
            "before": found.before,
            "after": found.after,
            "monthly_rows": found.monthly_rows,
            "examples": found.changes[:examples],
        }
    summary.warn(result, as_json=as_json)
    if as_json:
        print_json(result)
    else:
        _show(result)
    return 1 if result["failed"] else 0


def _show(plan: dict[str, Any]) -> None:
    say(f"{plan['changed']} of {counted(plan['after'].count, 'profile')} would change.", bold=True)
    if plan["removed"]:
        say(f"{counted(plan['removed'], 'other')} would be removed: opted out.", bold=True)
    say(summary.counts(plan, "would be written"))
    say("Monthly rows: " + ", ".join(f"{n} {how}" for how, n in plan["monthly_rows"].items()) + ".")
    if moved := [(name, *n.values()) for name, n in plan["sections"].items() if any(n.values())]:
        say()
        print_table(("Section", "Gain", "Lose", "Reworded"), moved)
    say()
    print_table(
        ("", "Profiles", "Thin", "Median tokens", "Most", "In all"),
        [(when.title(), *astuple(plan[when])) for when in ("before", "after")],
    )
    for change in plan["examples"]:
        say()
        say(one_line(change.user_key), bold=True)
        say_wrapped(" ".join(_marked(change)))


def _marked(change: "Change") -> Iterator[str]:
    """As `git diff --word-diff` marks them: [-old words-] {+new words+}."""
    old, new = one_line(change.before).split(), change.after.split()
    for kind, start, end, new_start, new_end in SequenceMatcher(
        None, old, new, False
    ).get_opcodes():
        if kind == "equal":
            head, tail = (
                _WORDS_AROUND * (start > 0),
                _WORDS_AROUND * (end < len(old) or new_end < len(new)),
            )
            is_long = end - start > head + tail + _WORDS_AROUND
            yield from (
                [*old[start : start + head], "...", *old[end - tail : end]]
                if is_long
                else old[start:end]
            )
            continue
        if start < end:
            yield f"[-{' '.join(old[start:end])}-]"
        if new_start < new_end:
            yield f"{{+{' '.join(new[new_start:new_end])}+}}"
