"""One person's row of the table `profiles`: what we would cache for their signals."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from amicus import times
from amicus.catalog import Catalog
from amicus.profile import prose, signals
from amicus.profile.app_hash import app_hash
from amicus.profile.canonical import canonical, hash_of
from amicus.profile.rules import Rules
from amicus.profile.sections import Facts, Section, wording_changes_at
from amicus.profile.signals import ExtraSignals, Rows
from amicus.profile.words import Names
from amicus.userfile.stored import Choices


class Draft(NamedTuple):
    profile_prose: str
    token_count: int
    is_thin: bool
    is_shortened: bool
    sections: list[str]
    preferred_scholars: list[str]
    preferred_traditions: list[str]
    raw_signals_hash: str
    raw_signals_json: str
    extra_signals_json: str
    spans_json: str  # By section: where its sentence begins and ends in the prose.
    sources: list[str]  # The raw tables that it was made from.
    changes_at: int | None  # The next epoch second at which the clock alone may change it.
    last_activity_at: int | None  # Of reading or on a plan, in epoch seconds. It may be ahead.


def facts_of(
    row: dict[str, Any],
    sections: Sequence[Section],
    catalog: Catalog,
    rules: Rules,
    as_of: datetime,
) -> tuple[Facts, Choices]:
    """Unpack a row of `amicus.engine.profiles.signal_rows`."""
    extra = {s.name: _rows_of(s.query, row) for s in sections if s.query}
    facts = Facts(signals.from_row(row), Names(catalog), as_of, rules, extra)
    return facts, Choices(row["app_compat"], tuple(row["hidden"]), tuple(row["shown"]))


def draft_of(
    row: dict[str, Any], facts: Facts, choices: Choices, sections: Sequence[Section]
) -> Draft:
    """Word a profile, and hash its signals."""
    text = prose.compose(facts, choices, sections)
    plans = _rows_of("journey_status", row)
    under_way = [plan for plan in plans if plan["status"] != "completed"]
    edges = [row["changes_at"], wording_changes_at(facts.signals, under_way, facts.as_of)]
    if choices.app_compat:
        (seen_by_the_app,) = _rows_of("app_signals", row)
        edges.append(seen_by_the_app["changes_at"])
        # The app derives its retrieval boosts from the stored JSON.
        hidden = frozenset(k for s in sections if s.name in choices.hidden for k in s.signals)
        stored = canonical(signals.emptied(facts.signals, hidden))
        hashed = app_hash(seen_by_the_app)
    else:
        hashed = hash_of(stored := canonical(facts.signals))
    activity = [row["last_visit"], *(plan["last_activity_at"] for plan in plans)]
    return Draft(
        text.text,
        text.token_count,
        text.is_thin,
        text.is_shortened,
        list(text.sentences),
        *_preferred(facts, choices, _rows_of("tradition_counts", row)),
        hashed,
        stored,
        orjson.dumps(_extra_signals(facts, choices, sections, under_way)).decode(),
        orjson.dumps(_spans(text)).decode(),
        row["sources"],
        min((edge for edge in edges if edge is not None), default=None),
        max((int(times.parse(time).timestamp()) for time in activity if time), default=None),
    )


def _rows_of(table: str, row: dict[str, Any]) -> Rows:
    return row.get(f"rows.{table}") or []


def _preferred(facts: Facts, choices: Choices, opens: Rows) -> tuple[list[str], list[str]]:
    """The scholars and the traditions for the app's retrieval. No chapter read means none."""
    if not facts.signals["total_chapters_read"]:
        return [], []
    scholars = signals.deep_scholars(facts.signals, facts.rules)
    traditions = [row["tradition"] for row in signals.leading_traditions(opens, facts.rules)]
    return (
        [] if "scholars" in choices.hidden else scholars,
        [] if "tradition" in choices.hidden else traditions,
    )


def _extra_signals(
    facts: Facts, choices: Choices, sections: Sequence[Section], under_way: Rows
) -> ExtraSignals:
    """The numbers behind the sections that are on, where the nine signals do not hold them."""
    own = (s for s in sections if s.query and not s.signals and s.is_on(choices, facts.rules))
    plans = {"journeys": under_way} if under_way and "journeys" not in choices.hidden else {}
    return plans | {section.name: facts.extra[section.name] for section in own}


def _spans(text: prose.Prose) -> dict[str, tuple[int, int]]:
    spans, start = {}, len(text.text) - len(" ".join(text.sentences.values()))
    for name, sentence in text.sentences.items():
        spans[name] = start, start + len(sentence)
        start += len(sentence) + 1
    return spans
