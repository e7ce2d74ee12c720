"""The row that we would cache for one person's signals."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from amicus.profile import prose, signals
from amicus.profile.app_hash import app_hash
from amicus.profile.request import Request
from amicus.profile.sections import SECTIONS, Facts, position_ends_at
from amicus.profile.words import Names
from amicus.userfile.stored import Choices


class Draft(NamedTuple):
    profile_prose: str
    raw_signals_hash: str
    raw_signals_json: str
    extra_signals_json: str
    changes_at: int | None  # The next epoch second at which the clock alone may change it.


def draft_batch(request: Request, rows: Sequence[str]) -> list[tuple[object, ...]]:
    """Rows of `profiles`. Each comes from one of JSON, which is quick to send to a worker."""
    return [_draft(json.loads(row), request) for row in rows]


def facts_of(row: dict[str, Any], request: Request) -> tuple[Facts, Choices]:
    extra = {s.name: row.get(s.query) or [] for s in SECTIONS if s.query}
    names = Names(request.catalog)
    facts = Facts(signals.from_row(row), names, request.as_of, request.rules, extra)
    return facts, Choices(row["app_compat"], tuple(row["hidden"]), tuple(row["shown"]))


def _draft(row: dict[str, Any], request: Request) -> tuple[object, ...]:
    facts, choices = facts_of(row, request)
    text = prose.compose(facts, choices)
    extra = {
        s.name: facts.extra[s.name]
        for s in SECTIONS
        if s.optional and s.is_on(choices, facts.rules)
    }
    edges = [row["changes_at"], position_ends_at(facts.signals, request.as_of)]
    edges += [found.get("changes_at") for rows in extra.values() for found in rows]
    if choices.app_compat:
        (seen_by_the_app,) = row["app_signals"]
        edges.append(seen_by_the_app["changes_at"])
        # The app derives its retrieval boosts from the stored JSON.
        hidden = frozenset(k for s in SECTIONS if s.name in choices.hidden for k in s.signals)
        stored = signals.canonical(signals.emptied(facts.signals, hidden))
        hashed = app_hash(seen_by_the_app)
    else:
        hashed = signals.hash_of(stored := signals.canonical(facts.signals))
    changes_at = min((edge for edge in edges if edge is not None), default=None)
    draft = Draft(text.text, hashed, stored, json.dumps(extra), changes_at)
    return *draft, text.token_count, text.is_thin, text.is_shortened, list(text.sentences)
