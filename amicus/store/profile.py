"""`db.profile`: the profile on demand. A hit imports no engine; nothing here imports Dagster."""

import json
import logging
import os
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from amicus import catalog, times
from amicus.catalog import Catalog
from amicus.errors import FileError, InvalidInputError
from amicus.profile import cache, tokens
from amicus.profile.prose import NEWCOMER, SectionExplanation
from amicus.profile.request import Request
from amicus.profile.rules import Rules
from amicus.profile.sections import SECTIONS, Section
from amicus.profile.signals import (
    NO_SIGNALS,
    ExtraSignals,
    Signals,
    deep_scholars,
    leading_traditions,
)
from amicus.sqlite.connection import Connection
from amicus.store import on_demand
from amicus.userfile.choosing import choose
from amicus.userfile.extract import Snapshot, extract, extract_stored
from amicus.userfile.publish import Update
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

    @property
    def token_count(self) -> int:
        """The length of the prose in GPT-2 tokens."""
        return tokens.count(self.prose)


class _Seen(NamedTuple):
    revision: tuple[int, int]
    catalog: Catalog
    snapshot: Snapshot
    stamp: cache.Stamp | None


class ProfileStore:
    def __init__(
        self,
        connection: Connection,
        scripture_db: str | os.PathLike[str] | None,
        rules: Rules,
        require_opt_in: bool,
    ) -> None:
        self._connection = connection
        self._scripture_db = scripture_db
        self._rules = rules
        self._require_opt_in = require_opt_in
        self._seen: _Seen | None = None

    @property
    def rules(self) -> Rules:
        """The thresholds in force."""
        return self._rules

    def generate(self, force: bool = False, as_of: datetime | str | None = None) -> Profile:
        """The cached profile if it is still right, else a new one, which is cached if it can be."""
        request = self._request(as_of)
        if force:
            request = request._replace(force=True)
        elif hit := self._hit(request):
            return hit
        try:
            self._connection.require_writable()
        except FileError as error:
            log.warning("%s, so the profile is not stored", error)
            return self._preview(request)
        update, is_stored = on_demand.call("refresh", self._connection, request)
        return _result(update, request, is_stored=is_stored)

    def inspect(self, as_of: datetime | str | None = None) -> Profile:
        """What `generate` would return now, without writing anything."""
        request = self._request(as_of)
        return self._hit(request) or self._preview(request)

    def stored_prose(self) -> str | None:
        """The prose in the file now, even if it is out of date or the app's own."""
        row = extract_stored(self._connection).row
        return row.profile_prose if row else None

    def app_keeps_stored(self, as_of: datetime | str | None = None) -> bool:
        """Whether the shipped app would send the stored prose, rather than write its own."""
        request, row = self._request(as_of), extract_stored(self._connection).row
        if not row or not cache.is_young(row, request.as_of):
            return False
        wanted: str | None = on_demand.call("hash_of_the_app", self._connection, request)
        return row.raw_signals_hash == wanted

    def explain(
        self, as_of: datetime | str | None = None, *, all_sections: bool = False
    ) -> list[SectionExplanation]:
        """Each section's rule, and the numbers that put it in or left it out. Writes nothing.

        An optional section is listed while it is on, or with `all_sections`.
        """
        found = on_demand.call("explain", self._connection, self._request(as_of))
        return [s for s in found if all_sections or not (s.optional and s.hidden)]

    def hide(self, section: str, as_of: datetime | str | None = None) -> Profile:
        """Keep a section out of what is sent, from now on, however busy the file is."""
        name = _section(section).name
        return self._choose(
            lambda old: old._replace(
                hidden=_with(old.hidden, name), shown=_without(old.shown, name)
            ),
            as_of,
        )

    def unhide(self, section: str, as_of: datetime | str | None = None) -> Profile:
        """Send a hidden section again, or turn on an optional one."""
        found = _section(section)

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

    def _request(self, as_of: datetime | str | None) -> Request:
        books_and_scholars = catalog.load(self._scripture_db)
        return Request(times.resolve(as_of), books_and_scholars, self._rules, self._require_opt_in)

    def _choose(
        self, change: Callable[[Choices], Choices], as_of: datetime | str | None
    ) -> Profile:
        moment = self._request(as_of).as_of  # A wrong time or catalog is refused before the change.
        choose(self._connection, change, self._require_opt_in)
        return self.generate(as_of=moment)

    def _hit(self, request: Request) -> Profile | None:
        with self._connection.read():
            revision, seen = self._connection.revision(), self._seen
            if not seen or seen.revision != revision or seen.catalog is not request.catalog:
                snapshot = extract(
                    self._connection,
                    require_opt_in=request.require_opt_in,
                    sources=lambda held: stamp.sources if (stamp := cache.stamp_of(held)) else (),
                    with_copies=False,
                )
                stamp = cache.true_stamp(snapshot.stored, snapshot.digests, request)
                seen = self._seen = _Seen(revision, request.catalog, snapshot, stamp)
        stored = seen.snapshot.stored
        if seen.snapshot.opted_out and stored == Stored(None, None, stored.choices, {}):
            return _opted_out(stored.choices, request)
        if seen.stamp and seen.stamp.covers(request.as_of):
            return _profile(stored, seen.stamp, request, cache_hit=True, is_stored=True)
        return None

    def _preview(self, request: Request) -> Profile:
        update: Update = on_demand.call("preview", self._connection, request)
        return _result(update, request, is_stored=False)


def _result(update: Update, request: Request, *, is_stored: bool) -> Profile:
    if update.opted_out:
        return _opted_out(update.after.choices, request)
    stamp, hit = (
        cache.stamp_of(update.after),
        not request.force and update.before.row == update.after.row,
    )
    assert stamp
    return _profile(update.after, stamp, request, cache_hit=hit, is_stored=is_stored or hit)


def _profile(
    stored: Stored, stamp: cache.Stamp, request: Request, *, cache_hit: bool, is_stored: bool
) -> Profile:
    assert stored.row
    signals: Signals = json.loads(stored.row.raw_signals_json)
    hidden, rules = stored.choices.hidden, request.rules
    is_thin = stored.row.profile_prose.startswith(NEWCOMER)
    # Hiding the baseline can empty the stored total, but a profile that is not thin has a chapter.
    read: Signals = signals if is_thin else {**signals, "total_chapters_read": 1}
    return Profile(
        prose=stored.row.profile_prose,
        generated_at=times.parse(stored.row.generated_at),
        raw_signals_hash=stored.row.raw_signals_hash,
        raw_signals=signals,
        preferred_scholars=() if "scholars" in hidden else deep_scholars(read, rules),
        preferred_traditions=() if "tradition" in hidden else leading_traditions(read, rules),
        hidden_sections=hidden,
        cache_hit=cache_hit,
        is_thin=is_thin,
        app_compat=stored.choices.app_compat,
        extra_signals=deepcopy(stamp.extra_signals) if stamp.extra_signals else {},
        stored=is_stored,
    )


def _opted_out(choices: Choices, request: Request) -> Profile:
    return Profile(
        prose="",
        generated_at=request.as_of,
        raw_signals_hash="",
        raw_signals=deepcopy(NO_SIGNALS),
        preferred_scholars=(),
        preferred_traditions=(),
        hidden_sections=choices.hidden,
        cache_hit=False,
        opted_out=True,
        app_compat=choices.app_compat,
        stored=False,
    )


def _section(name: str) -> Section:
    known = {section.name: section for section in SECTIONS}
    if name not in known:
        raise InvalidInputError(f"no section {name!r}; the sections are {', '.join(known)}")
    return known[name]


def _with(names: tuple[str, ...], name: str) -> tuple[str, ...]:
    return tuple(sorted({*names, name}))


def _without(names: tuple[str, ...], name: str) -> tuple[str, ...]:
    return tuple(other for other in names if other != name)
