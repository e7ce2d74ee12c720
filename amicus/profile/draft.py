"""The row that we would cache for one person's signals."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple, cast

from amicus.catalog import Catalog
from amicus.profile import prose, tokens
from amicus.profile.sections import SECTIONS, Facts, position_changes_at
from amicus.profile.signals import (
    NO_SIGNALS,
    UNSEEN_BY_THE_APP,
    Signals,
    canonical,
    emptied,
    hash_of,
)
from amicus.profile.words import Names
from amicus.userfile.stored import Settings


class Draft(NamedTuple):
    profile_prose: str
    raw_signals_hash: str
    raw_signals_json: str
    token_count: int
    changes_at: int | None  # The next epoch second at which the clock alone changes it.


def draft(
    signals: Signals, changes_at: int | None, settings: Settings, catalog: Catalog, as_of: datetime
) -> Draft:
    text = prose.compose(Facts(signals, Names(catalog), as_of), settings.hidden)
    if settings.app_compat:
        hashed = canonical(emptied(signals, UNSEEN_BY_THE_APP))
        # The app derives its retrieval boosts from the stored JSON.
        hidden = frozenset(k for s in SECTIONS if s.name in settings.hidden for k in s.signals)
        stored = canonical(emptied(signals, hidden))
    else:
        hashed = stored = canonical(signals)
    edges = (changes_at, position_changes_at(signals, as_of))
    first_edge = min((edge for edge in edges if edge is not None), default=None)
    return Draft(text, hash_of(hashed), stored, tokens.count(text), first_edge)


def draft_batch(catalog: Catalog, as_of: datetime, rows: Sequence[str]) -> list[Draft]:
    """Each row is JSON, which is quick to send to a worker: `profile_signals` and the settings."""
    return [
        draft(
            signals_from_row(row),
            row["changes_at"],
            Settings(row["app_compat"], tuple(row["hidden"])),
            catalog,
            as_of,
        )
        for row in map(json.loads, rows)
    ]


def signals_from_row(row: dict[str, Any]) -> Signals:
    """A table holds each distribution as a list of names and shares."""
    signals = {key: row[key] for key in NO_SIGNALS}
    for key in ("tradition_distribution", "genre_distribution"):
        signals[key] = {entry["name"]: entry["share"] for entry in row[key]}
    return cast(Signals, signals)
