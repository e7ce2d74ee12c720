"""One person's row of the table `profiles`: what we would cache for their signals."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from amicus.catalog import Catalog
from amicus.profile import prose, signals
from amicus.profile.app_hash import app_hash
from amicus.profile.rules import Rules
from amicus.profile.sections import Facts, Section, position_ends_at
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


def facts_of(
    row: dict[str, Any],
    sections: Sequence[Section],
    catalog: Catalog,
    rules: Rules,
    as_of: datetime,
) -> tuple[Facts, Choices]:
    """Unpack a row of `amicus.engine.profiles.signal_rows`."""
    extra = {s.name: row.get(f"rows.{s.query}") or [] for s in sections if s.query}
    facts = Facts(signals.from_row(row), Names(catalog), as_of, rules, extra)
    return facts, Choices(row["app_compat"], tuple(row["hidden"]), tuple(row["shown"]))


def draft_of(
    row: dict[str, Any], facts: Facts, choices: Choices, sections: Sequence[Section]
) -> Draft:
    """Word a profile, and hash its signals."""
    text = prose.compose(facts, choices, sections)
    extra = {
        s.name: facts.extra[s.name]
        for s in sections
        if s.query and not s.signals and s.is_on(choices, facts.rules)
    }
    edges = [row["changes_at"], position_ends_at(facts.signals, facts.as_of)]
    if choices.app_compat:
        (seen_by_the_app,) = row["rows.app_signals"]
        edges.append(seen_by_the_app["changes_at"])
        # The app derives its retrieval boosts from the stored JSON.
        hidden = frozenset(k for s in sections if s.name in choices.hidden for k in s.signals)
        stored = signals.canonical(signals.emptied(facts.signals, hidden))
        hashed = app_hash(seen_by_the_app)
    else:
        hashed = signals.hash_of(stored := signals.canonical(facts.signals))
    scholars = signals.deep_scholars(facts.signals, facts.rules)
    traditions = signals.leading_traditions(facts.signals, facts.rules)
    return Draft(
        text.text,
        text.token_count,
        text.is_thin,
        text.is_shortened,
        list(text.sentences),
        [] if "scholars" in choices.hidden else list(scholars),
        [] if "tradition" in choices.hidden else list(traditions),
        hashed,
        stored,
        json.dumps(extra),
        json.dumps(_spans(text)),
        row["sources"],
        min((edge for edge in edges if edge is not None), default=None),
    )


def _spans(text: prose.Prose) -> dict[str, tuple[int, int]]:
    spans, start = {}, len(text.text) - len(" ".join(text.sentences.values()))
    for name, sentence in text.sentences.items():
        spans[name] = start, start + len(sentence)
        start += len(sentence) + 1
    return spans
