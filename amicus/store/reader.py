"""A person's profile, from the cache or computed afresh. Nothing here writes to the file."""

import json
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from amicus import catalog, times
from amicus.engine.pipeline import Pipeline
from amicus.profile import cache, tokens
from amicus.profile.prose import NEWCOMER
from amicus.profile.signals import NO_SIGNALS, ExtraSignals, Signals
from amicus.settings import Settings
from amicus.sqlite.connection import Connection
from amicus.sqlite.transactions import Revision
from amicus.store import bad_rows
from amicus.store.fork_helper import call
from amicus.userfile.extract import FileState, extract
from amicus.userfile.publish import Update
from amicus.userfile.sources import Source
from amicus.userfile.stored import Stored


@dataclass(frozen=True, slots=True)
class Profile:
    """What is sent with each AI query, and the signals behind it."""

    prose: str
    generated_at: datetime
    raw_signals_hash: str
    raw_signals: Signals
    preferred_scholars: tuple[str, ...]
    preferred_traditions: tuple[str, ...]
    hidden_sections: tuple[str, ...]
    cache_hit: bool
    opted_out: bool = False  # The prose and the signals are then empty.
    is_thin: bool = False
    app_compat: bool = False
    extra_signals: ExtraSignals = field(default_factory=dict)  # Of the sections that are on.
    stored: bool = field(default=True, compare=False)  # Whether the file holds it.
    why_not_stored: str | None = field(default=None, compare=False)
    # Whether the file has reading, or work on a plan, that is dated after `as_of`.
    has_later_activity: bool = field(default=False, compare=False)

    @property
    def token_count(self) -> int:
        """The length of the prose in GPT-2 tokens."""
        return tokens.count(self.prose)


class Look(NamedTuple):
    """What a look at the file found, which holds until the file or the catalog changes."""

    revision: Revision
    pipeline: Pipeline
    state: FileState
    stamp: cache.Stamp | None

    def hit(self, as_of: datetime) -> Profile | None:
        state = self.state
        if state.opted_out and state.stored == Stored(None, None, state.stored.choices, {}):
            return empty_profile(state, as_of)
        if self.stamp and self.stamp.covers(as_of):
            return _profile(state, self.stamp, as_of, cache_hit=True)
        return None


class ProfileReader:
    def __init__(self, connection: Connection, pipeline: Pipeline, settings: Settings) -> None:
        self._connection = connection
        self._loaded = pipeline
        self._settings = settings
        self._look: Look | None = None

    def pipeline(self) -> Pipeline:
        self._loaded = with_current_catalog(self._loaded, self._settings)
        return self._loaded

    def hit(self, as_of: datetime) -> Profile | None:
        """Return the stored profile if it is still right. No engine is imported."""
        return self.look().hit(as_of)

    def look(self) -> Look:
        """Read what the file holds, unless neither it nor the catalog has changed since we did."""
        pipeline = self.pipeline()

        def stamped_sources(state: FileState) -> Iterator[Source]:
            names = stamp.sources if (stamp := cache.stamp_of(state.stored)) else ()
            return (source for source in pipeline.sources if source.name in names)

        with self._connection.read():
            revision, look = self._connection.revision(), self._look
            if not look or look.revision != revision or look.pipeline is not pipeline:
                require_opt_in = self._settings.require_opt_in
                state, _ = extract(self._connection, stamped_sources, require_opt_in=require_opt_in)
                if state.opted_out:  # Our monthly rows must be gone too.
                    state, _ = extract(
                        self._connection,
                        stamped_sources,
                        pipeline.row_targets,
                        require_opt_in=require_opt_in,
                    )
                stamp = cache.true_stamp(state, pipeline.version)
                look = self._look = Look(revision, pipeline, state, stamp)
        return look

    def compute(self, settings: Settings, as_of: datetime) -> Update:
        from amicus.store.on_demand import update

        found = call(update, self._connection, self.pipeline(), settings, as_of)
        bad_rows.warn(self._connection.path, found.bad_rows)
        return found


def with_current_catalog(pipeline: Pipeline, settings: Settings) -> Pipeline:
    """Return the pipeline with today's catalog, since the app updates its content database."""
    found = catalog.load(settings.scripture_db)
    return pipeline if found.digest == pipeline.catalog.digest else replace(pipeline, catalog=found)


def result_of(update: Update, as_of: datetime, why_not_stored: str | None) -> Profile:
    """Make the profile of an update. One that changes nothing is stored already."""
    state = update.state._replace(stored=update.after)
    if state.opted_out:
        return empty_profile(state, as_of)
    stamp, hit = cache.stamp_of(state.stored), not update.targets
    assert stamp
    return _profile(state, stamp, as_of, hit, None if hit else why_not_stored)


def _profile(
    state: FileState,
    stamp: cache.Stamp,
    as_of: datetime,
    cache_hit: bool,
    why_not_stored: str | None = None,
) -> Profile:
    row, choices = state.stored.row, state.choices()
    assert row
    signals: Signals = json.loads(row.raw_signals_json)
    # Under app compatibility, hiding empties some stored signals, so the lists are in the stamp.
    return Profile(
        prose=row.profile_prose,
        generated_at=times.parse(row.generated_at),
        raw_signals_hash=row.raw_signals_hash,
        raw_signals=signals,
        preferred_scholars=tuple(stamp.preferred[0]),
        preferred_traditions=tuple(stamp.preferred[1]),
        hidden_sections=choices.hidden,
        cache_hit=cache_hit,
        is_thin=row.profile_prose.startswith(NEWCOMER),
        app_compat=bool(choices.app_compat),
        extra_signals=deepcopy(stamp.extra_signals) if stamp.extra_signals else {},
        stored=why_not_stored is None,
        why_not_stored=why_not_stored,
        has_later_activity=stamp.has_activity_after(as_of),
    )


def empty_profile(state: FileState, as_of: datetime) -> Profile:
    """Make the profile of someone who has opted out."""
    return Profile(
        prose="",
        generated_at=as_of,
        raw_signals_hash="",
        raw_signals=deepcopy(NO_SIGNALS),
        preferred_scholars=(),
        preferred_traditions=(),
        hidden_sections=state.choices().hidden,
        cache_hit=False,
        opted_out=True,
        app_compat=bool(state.choices().app_compat),
        stored=False,
    )
