"""When the cached row is a hit, and the stamp beside it that lets us know without recomputing."""

import json
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from amicus import code_version, times
from amicus.profile.draft import Draft
from amicus.profile.request import Request
from amicus.profile.rules import MAX_AGE, Rules
from amicus.profile.signals import ExtraSignals
from amicus.userfile.stored import CacheRow, Stored

# What turns signals into a row.
WORDING = (
    *(
        f"profile/{name}.py"
        for name in (
            "app_hash",
            "draft",
            "prose",
            "rules",
            "sections",
            "signals",
            "tokens",
            "words",
        )
    ),
    "engine/profiles.py",
    "text.py",
)
# The source rows need no place here: the stamp holds their digests.
_DECIDES_THE_ROW = (*WORDING, "engine/signals.py", "macros.sql", "staging/*.sql", "signals/*.sql")
_MAX_AGE = int(MAX_AGE.total_seconds())


class Stamp(NamedTuple):
    digest: str  # Of all that the row was made from.
    sources: list[str]
    row: str  # Tells our row from one that the app put in its place.
    extra_signals: ExtraSignals
    valid_from: int  # Epoch seconds.
    valid_until: int

    def covers(self, moment: datetime) -> bool:
        return self.valid_from <= moment.timestamp() < self.valid_until


def stamp_of(stored: Stored) -> Stamp | None:
    """None if it is absent, garbled or an earlier format's."""
    match stored.parsed_stamp():
        case {
            "digest": str(digest),
            "sources": list(sources),
            "row": str(row),
            "extra_signals": dict(extra),
            "valid_from": int(start),
            "valid_until": int(end),
        }:
            return Stamp(digest, sources, row, extra, start, end)
    return None


def true_stamp(stored: Stored, digests: Mapping[str, str], request: Request) -> Stamp | None:
    """The stamp, if it is about this very row, these sources and these rules."""
    stamp = stamp_of(stored)
    if (
        stamp
        and stored.row
        and stamp.digest == _digest(stored, stamp.extra_signals, digests, request)
    ):
        return stamp
    return None


def row_for(stored: CacheRow | None, draft: Draft, request: Request) -> CacheRow:
    """A hit keeps the stored row as it is."""
    content = (draft.profile_prose, draft.raw_signals_hash, draft.raw_signals_json)
    if stored and stored[:3] == content and is_young(stored, request.as_of) and not request.force:
        return stored
    return CacheRow(*content, times.to_iso(request.as_of))


def is_young(row: CacheRow, as_of: datetime) -> bool:
    return (born := row.born()) is not None and 0 <= as_of.timestamp() - born <= _MAX_AGE


def stamped(stored: Stored, draft: Draft, digests: Mapping[str, str], request: Request) -> Stored:
    """With a stamp that vouches for its row, which was made from `draft`."""
    if (stamp := true_stamp(stored, digests, request)) and stamp.covers(request.as_of):
        return stored
    born = stored.row.born() if stored.row else None
    assert stored.row and born is not None
    expiry = born + _MAX_AGE + 1
    extra = json.loads(draft.extra_signals_json)
    stamp = Stamp(
        _digest(stored, extra, digests, request),
        list(digests),
        stored.row.digest(),
        extra,
        int(request.as_of.timestamp()),
        expiry if draft.changes_at is None else min(expiry, draft.changes_at),
    )
    return stored._replace(cache_stamp=json.dumps(stamp._asdict()))


def _digest(
    stored: Stored, extra: ExtraSignals, digests: Mapping[str, str], request: Request
) -> str:
    made_by = _version(request.catalog.digest, request.rules)
    return code_version.digest(
        made_by, json.dumps([dict(digests), stored.choices, stored.row, extra])
    )


@lru_cache(maxsize=8)
def _version(catalog: str, rules: Rules) -> str:
    code = code_version.of(*_DECIDES_THE_ROW)
    return code_version.digest(code, catalog, replace(rules, monthly_quotas=()))
