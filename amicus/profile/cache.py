"""When the cached row is a hit, and the stamp beside it that lets us know without recomputing."""

import json
from datetime import datetime
from typing import Any, NamedTuple

from amicus import code_version, times
from amicus.profile.draft import Draft
from amicus.profile.rules import MAX_AGE
from amicus.profile.signals import ExtraSignals
from amicus.userfile.extract import FileState
from amicus.userfile.stored import CacheRow, Stored

_MAX_AGE = int(MAX_AGE.total_seconds())


class Stamp(NamedTuple):
    digest: str  # Of all that the row was made from, and of the other fields.
    sources: list[str]
    row: str  # Tells our row from one that the app put in its place.
    extra_signals: ExtraSignals
    preferred: list[list[str]]  # Scholars, and traditions.
    spans: dict[str, list[int]]  # By section: where its sentence begins and ends.
    valid_from: int  # Epoch seconds.
    valid_until: int
    # The stamp of an earlier release lacks these two.
    last_activity_at: int | None
    generated_at: str | None  # The row's. Plain SQL, which has no digests, tells our row by it.

    def has_activity_after(self, moment: datetime) -> bool:
        return self.last_activity_at is not None and self.last_activity_at > moment.timestamp()

    def covers(self, moment: datetime) -> bool:
        return self.valid_from <= moment.timestamp() < self.valid_until


def stamp_of(stored: Stored) -> Stamp | None:
    """Parse the stamp. None if it is absent, garbled or an earlier format's."""
    match stored.parsed_stamp():
        case {
            "digest": str(digest),
            "sources": list(sources),
            "row": str(row),
            "extra_signals": dict(extra),
            "preferred": [list(), list()] as preferred,
            "spans": dict(spans),
            "valid_from": int(start),
            "valid_until": int(end),
            **rest,
        }:
            newer: list[Any] = [rest.get("last_activity_at"), rest.get("generated_at")]
            return Stamp(digest, sources, row, extra, preferred, spans, start, end, *newer)
    return None


def true_stamp(state: FileState, version: str) -> Stamp | None:
    """Return the stamp if it is about this very row, these sources and this pipeline."""
    stamp = stamp_of(state.stored)
    return stamp if stamp and stamp.digest == _digest(state, stamp, version) else None


def sentences(stored: Stored) -> dict[str, str] | None:
    """Split the stored prose by section. None if its stamp does not say where they begin."""
    if not stored.row:
        return {}
    if not (stamp := stamp_of(stored)) or not stored.row_is_ours():
        return None
    return {name: stored.row.profile_prose[slice(*span)] for name, span in stamp.spans.items()}


def row_for(stored: CacheRow | None, draft: Draft, as_of: datetime) -> CacheRow:
    """Return the row to store. For a hit, that is the stored one."""
    content = (draft.profile_prose, draft.raw_signals_hash, draft.raw_signals_json)
    if stored and stored[:3] == content and is_young(stored, as_of):
        return stored
    return CacheRow(*content, times.to_iso(as_of))


def is_young(row: CacheRow, as_of: datetime) -> bool:
    return (born := row.born()) is not None and born <= as_of.timestamp() < born + _MAX_AGE + 1


def valid_until(row: CacheRow, changes_at: int | None) -> int:
    """Return the epoch second at which a row that we made is too old, or the clock changes it."""
    born = row.born()
    assert born is not None
    return born + _MAX_AGE + 1 if changes_at is None else min(born + _MAX_AGE + 1, changes_at)


def stamped(state: FileState, draft: Draft, version: str, as_of: datetime) -> Stored:
    """Give the state's row, which was made from `draft`, a stamp that vouches for it."""
    stored = state.stored
    if (stamp := true_stamp(state, version)) and stamp.covers(as_of):
        return stored
    assert stored.row
    stamp = Stamp(
        "",
        draft.sources,
        stored.row.digest(),
        json.loads(draft.extra_signals_json),
        [draft.preferred_scholars, draft.preferred_traditions],
        json.loads(draft.spans_json),
        int(as_of.timestamp()),
        valid_until(stored.row, draft.changes_at),
        draft.last_activity_at,
        stored.row.generated_at,
    )
    stamp = stamp._replace(digest=_digest(state, stamp, version))
    return stored._replace(cache_stamp=json.dumps(stamp._asdict()))


def _digest(state: FileState, stamp: Stamp, version: str) -> str:
    sources = [digest for name, digest in state.digests.items() if name in stamp.sources]
    made_from = [sources, state.choices(), state.stored.row, stamp[1:]]
    return code_version.digest(version, json.dumps(made_from))
