"""`db.profile`: the profile on demand. A hit imports no engine; nothing here imports Dagster."""

import json
import logging
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

from amicus import catalog, times
from amicus.engine.pipeline import Pipeline
from amicus.engine.updates import is_another_time
from amicus.errors import FileError, InvalidInputError
from amicus.profile import cache, tokens
from amicus.profile.prose import NEWCOMER, SectionExplanation
from amicus.profile.rules import Rules
from amicus.profile.sections import Section
from amicus.profile.signals import NO_SIGNALS, ExtraSignals, Signals
from amicus.settings import Settings
from amicus.sqlite.connection import Connection, Revision
from amicus.store.fork_helper import call
from amicus.userfile.choosing import choose
from amicus.userfile.extract import FileState, extract, extract_stored
from amicus.userfile.publish import WHY_NOT_STORED, Update, refresh
from amicus.userfile.sources import Source
from amicus.userfile.stored import Choices, Stored, delete_profile

log = logging.getLogger(__name__)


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

    @property
    def token_count(self) -> int:
        """The length of the prose in GPT-2 tokens."""
        return tokens.count(self.prose)


class _Seen(NamedTuple):
    """What the last look at the file found, which holds until the file or the catalog changes."""

    revision: Revision
    pipeline: Pipeline
    state: FileState
    stamp: cache.Stamp | None


class ProfileStore:
    def __init__(self, connection: Connection, pipeline: Pipeline, settings: Settings) -> None:
        self._connection = connection
        self._loaded = pipeline
        self._settings = settings
        self._seen: _Seen | None = None

    @property
    def rules(self) -> Rules:
        """The thresholds in force."""
        return self._loaded.rules

    @property
    def sections(self) -> tuple[str, ...]:
        """The names of the sections, those of extensions included."""
        return tuple(section.name for section in self._loaded.sections)

    def generate(self, force: bool = False, as_of: datetime | str | None = None) -> Profile:
        """Return the cached profile if it is still right, else make one and cache it if we may."""
        moment = times.resolve(as_of)
        if not force and (hit := self._hit(moment)):
            return hit
        return self._refresh(self._asked(as_of, force=force), moment)

    def inspect(self, as_of: datetime | str | None = None) -> Profile:
        """Return what `generate` would, without writing anything."""
        moment = times.resolve(as_of)
        return self._hit(moment) or self._result(self._compute(self._settings, moment), moment)

    def stored_prose(self) -> str | None:
        """Return the prose in the file now, even if it is out of date or the app's own."""
        row = extract_stored(self._connection).row
        return row.profile_prose if row else None

    def stored_is_ours(self) -> bool:
        """Whether we wrote the profile that is in the file now, and not the app."""
        return extract_stored(self._connection).row_is_ours()

    def is_opted_out(self) -> bool:
        """Whether the person has Amicus off. Unlike `inspect`, it never computes a profile."""
        required = self._settings.require_opt_in
        return extract(self._connection, lambda _: (), require_opt_in=required)[0].opted_out

    def app_hash(self, as_of: datetime | str | None = None) -> str | None:
        """Return the hash that the shipped app computes, or None if the person has Amicus off."""
        from amicus.store.on_demand import hash_of_the_app

        moment = times.resolve(as_of)
        found = call(hash_of_the_app, self._connection, self._pipeline(), self._settings, moment)
        return found[0] if found else None

    def app_keeps_stored(self, as_of: datetime | str | None = None) -> bool:
        """Whether the shipped app would send the stored prose, rather than write its own."""
        return self.app_keeps_stored_until(as_of) is not None

    def app_keeps_stored_until(self, as_of: datetime | str | None = None) -> datetime | None:
        """Return when the app stops sending the stored prose, if nothing more is read or run.

        None if it would not send it now.
        """
        moment, row = times.resolve(as_of), extract_stored(self._connection).row
        if not row or not cache.is_young(row, moment):
            return None
        from amicus.store.on_demand import hash_of_the_app

        found = call(hash_of_the_app, self._connection, self._pipeline(), self._settings, moment)
        if not found or found[0] != row.raw_signals_hash:
            return None
        return datetime.fromtimestamp(cache.valid_until(row, found[1]), UTC)

    def explain(
        self, as_of: datetime | str | None = None, *, all_sections: bool = False
    ) -> list[SectionExplanation]:
        """Give each section's rule, and the numbers that put it in or left it out. Writes nothing.

        An optional section is listed while it is on, or with `all_sections`.
        """
        from amicus.store.on_demand import explain

        moment = times.resolve(as_of)
        found = call(explain, self._connection, self._pipeline(), self._settings, moment)
        return [s for s in found if all_sections or not (s.optional and s.hidden)]

    def hide(self, section: str, as_of: datetime | str | None = None) -> Profile:
        """Keep a section out of what is sent, from now on, however busy the file is."""
        name = self._section(section).name
        return self._choose(
            lambda old: old._replace(
                hidden=_with(old.hidden, name), shown=_without(old.shown, name)
            ),
            as_of,
        )

    def unhide(self, section: str, as_of: datetime | str | None = None) -> Profile:
        """Send a hidden section again, or turn on an optional one."""
        found = self._section(section)

        def change(old: Choices) -> Choices:
            shown = _with(old.shown, found.name) if found.optional else old.shown
            return old._replace(hidden=_without(old.hidden, found.name), shown=shown)

        return self._choose(change, as_of)

    def set_app_compat(self, on: bool, as_of: datetime | str | None = None) -> Profile:
        """Store the hash that the shipped app computes, so that it sends our profile, or stop."""
        return self._choose(lambda old: old._replace(app_compat=bool(on)), as_of)

    def clear(self) -> None:
        """Remove the cached row, so that the next call regenerates. Hidden sections stay hidden."""
        with self._connection.write() as con:
            delete_profile(con)
        self._connection.empty_wal()  # It holds old copies of the row.

    def _pipeline(self) -> Pipeline:
        """The catalog is looked at on each call, since the app updates its content database."""
        if (found := catalog.load(self._settings.scripture_db)) is not self._loaded.catalog:
            self._loaded = replace(self._loaded, catalog=found)
        return self._loaded

    def _asked(self, as_of: datetime | str | None, **changes: Any) -> Settings:
        return replace(self._settings, as_of=None if as_of is None else str(as_of), **changes)

    def _section(self, name: str) -> Section:
        known = {section.name: section for section in self._loaded.sections}
        if name not in known:
            raise InvalidInputError(f"no section {name!r}; the sections are {', '.join(known)}")
        return known[name]

    def _choose(
        self, change: Callable[[Choices], Choices], as_of: datetime | str | None
    ) -> Profile:
        moment = times.resolve(as_of)
        self._pipeline()  # A wrong catalog is refused before the change.
        is_look = as_of is not None and is_another_time(moment, extract_stored(self._connection))
        choose(self._connection, change, self._settings.require_opt_in)
        if is_look:
            return self.inspect(moment)
        # The person asked for this, so it is written even beside the app.
        return self._hit(moment) or self._refresh(self._asked(as_of, app_waits=True), moment)

    def _hit(self, as_of: datetime) -> Profile | None:
        pipeline = self._pipeline()

        def stamped_sources(state: FileState) -> Iterator[Source]:
            names = stamp.sources if (stamp := cache.stamp_of(state.stored)) else ()
            return (source for source in pipeline.sources if source.name in names)

        with self._connection.read():
            revision, seen = self._connection.revision(), self._seen
            if not seen or seen.revision != revision or seen.pipeline is not pipeline:
                require_opt_in = self._settings.require_opt_in
                state, _ = extract(self._connection, stamped_sources, require_opt_in=require_opt_in)
                if state.opted_out:  # Our monthly rows must be gone too.
                    state, _ = extract(
                        self._connection,
                        stamped_sources,
                        pipeline.copies,
                        require_opt_in=require_opt_in,
                    )
                stamp = cache.true_stamp(state, pipeline.version)
                seen = self._seen = _Seen(revision, pipeline, state, stamp)
        state = seen.state
        if state.opted_out and state.stored == Stored(None, None, state.stored.choices, {}):
            return _opted_out(state, as_of)
        if seen.stamp and seen.stamp.covers(as_of):
            return _profile(state, seen.stamp, cache_hit=True)
        return None

    def _compute(self, settings: Settings, as_of: datetime) -> Update:
        from amicus.store.on_demand import update

        return call(update, self._connection, self._pipeline(), settings, as_of)

    def _refresh(self, settings: Settings, as_of: datetime) -> Profile:
        compute = partial(self._compute, settings, as_of)
        try:
            self._connection.require_writable()
        except FileError as error:
            log.warning("%s, so the profile is not stored", error)
            return self._result(compute(), as_of, "the file cannot be written")
        update, outcome = refresh(self._connection, compute, settings)
        return self._result(update, as_of, WHY_NOT_STORED.get(outcome))

    def _result(
        self, update: Update, as_of: datetime, why_not_stored: str | None = "it is a preview"
    ) -> Profile:
        state = update.state._replace(stored=update.after)
        if state.opted_out:
            return _opted_out(state, as_of)
        stamp, hit = cache.stamp_of(state.stored), not update.targets
        assert stamp
        return _profile(state, stamp, hit, None if hit else why_not_stored)


def _profile(
    state: FileState,
    stamp: cache.Stamp,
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
    )


def _opted_out(state: FileState, as_of: datetime) -> Profile:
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


def _with(names: tuple[str, ...], name: str) -> tuple[str, ...]:
    return tuple(sorted({*names, name}))


def _without(names: tuple[str, ...], name: str) -> tuple[str, ...]:
    return tuple(other for other in names if other != name)
