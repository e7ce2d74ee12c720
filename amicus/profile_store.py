"""`db.profile`: the profile on demand. A hit imports no engine; nothing here imports Dagster."""

import json
import os
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from amicus import catalog, times
from amicus.catalog import Catalog
from amicus.errors import InvalidInputError
from amicus.profile import cache, tokens
from amicus.profile.prose import SectionExplanation
from amicus.profile.sections import SECTIONS
from amicus.profile.signals import Signals, deep_scholars, leading_traditions
from amicus.sqlite.connection import Connection
from amicus.userfile.extract import extract, extract_stored
from amicus.userfile.request import Request
from amicus.userfile.stored import Stored, delete_profile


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

    @property
    def token_count(self) -> int:
        """The length of the prose in GPT-2 tokens."""
        return tokens.count(self.prose)


class _Seen(NamedTuple):
    revision: tuple[int, int]
    catalog: Catalog
    stored: Stored
    span: cache.Span | None


class ProfileStore:
    def __init__(
        self, connection: Connection, scripture_db: str | os.PathLike[str] | None = None
    ) -> None:
        self._connection = connection
        self._scripture_db = scripture_db
        self._seen: _Seen | None = None

    def generate(self, force: bool = False, as_of: datetime | str | None = None) -> Profile:
        """The cached profile if it is still right, else a new one, which is cached."""
        request = self._request(as_of, force=force)
        return (None if force else self._hit(request)) or self._regenerate(request)

    def inspect(self, as_of: datetime | str | None = None) -> Profile:
        """What `generate` would return now, without writing anything."""
        request = self._request(as_of)
        if hit := self._hit(request):
            return hit
        from amicus.engine.single import preview

        update = preview(self._connection, request)
        return _profile(update.after, cache_hit=update.before.row == update.after.row)

    def stored_prose(self) -> str | None:
        """The prose in the file now, even if it is out of date or the app's own."""
        row = extract_stored(self._connection).row
        return row.profile_prose if row else None

    def explain(self, as_of: datetime | str | None = None) -> list[SectionExplanation]:
        """Each section's rule, and the numbers that put it in or left it out. Writes nothing."""
        from amicus.engine.single import explain

        return explain(self._connection, self._request(as_of))

    def hide(self, section: str, as_of: datetime | str | None = None) -> Profile:
        """Keep a section out of what is sent, from now on. The cached row is rewritten at once."""
        return self._regenerate(self._request(as_of)._replace(hide=_known(section)))

    def unhide(self, section: str, as_of: datetime | str | None = None) -> Profile:
        """Send a hidden section again."""
        return self._regenerate(self._request(as_of)._replace(unhide=_known(section)))

    def clear(self) -> None:
        """Remove the cached row, so that the next call regenerates. Hidden sections stay hidden."""
        with self._connection.write() as con:
            delete_profile(con)
        self._connection.checkpoint(truncate=True)  # The WAL holds old copies of the row.

    def _request(self, as_of: datetime | str | None, *, force: bool = False) -> Request:
        return Request(times.resolve(as_of), catalog.load(self._scripture_db), force, months=False)

    def _hit(self, request: Request) -> Profile | None:
        with self._connection.read():
            revision, seen = self._connection.revision(), self._seen
            if not seen or seen.revision != revision or seen.catalog is not request.catalog:
                snapshot = extract(self._connection, profile_only=True)
                span = cache.noted_span(snapshot.stored, snapshot.profile_digest, request.catalog)
                seen = self._seen = _Seen(revision, request.catalog, snapshot.stored, span)
        if seen.span and seen.span.covers(request.as_of):
            return _profile(seen.stored, cache_hit=True)
        return None

    def _regenerate(self, request: Request) -> Profile:
        from amicus.engine.single import refresh

        update = refresh(self._connection, request)
        hit = not request.force and update.before.row == update.after.row
        return _profile(update.after, cache_hit=hit)


def _profile(stored: Stored, *, cache_hit: bool) -> Profile:
    assert stored.row
    signals: Signals = json.loads(stored.row.raw_signals_json)
    hidden = stored.settings.hidden
    return Profile(
        prose=stored.row.profile_prose,
        generated_at=times.parse(stored.row.generated_at),
        raw_signals_hash=stored.row.raw_signals_hash,
        raw_signals=signals,
        preferred_scholars=() if "scholars" in hidden else deep_scholars(signals),
        preferred_traditions=() if "tradition" in hidden else leading_traditions(signals),
        hidden_sections=hidden,
        cache_hit=cache_hit,
    )


def _known(section: str) -> str:
    names = [known.name for known in SECTIONS]
    if section not in names:
        raise InvalidInputError(f"no section {section!r}; the sections are {', '.join(names)}")
    return section
