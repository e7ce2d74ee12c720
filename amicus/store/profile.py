"""`db.profile`: the profile on demand. A hit imports no engine; nothing here imports Dagster."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from amicus import times
from amicus.engine.pipeline import Pipeline
from amicus.engine.updates import is_another_time
from amicus.errors import FileError, InvalidInputError
from amicus.profile import cache
from amicus.profile.prose import SectionExplanation
from amicus.profile.rules import Rules
from amicus.profile.sections import Section
from amicus.settings import Settings
from amicus.sqlite.connection import Connection
from amicus.store.fork_helper import call
from amicus.store.reader import Profile, ProfileReader, result_of
from amicus.userfile.choosing import choose
from amicus.userfile.extract import extract, extract_stored
from amicus.userfile.publish import WHY_NOT_STORED, refresh
from amicus.userfile.stored import Choices, delete_profile

log = logging.getLogger(__name__)

WITHOUT_WRITE_BACK = "the source is read without write-back"


class ProfileStore:
    def __init__(self, connection: Connection, pipeline: Pipeline, settings: Settings) -> None:
        self._connection = connection
        self._loaded = pipeline
        self._settings = settings
        self._reader = ProfileReader(connection, pipeline, settings)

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
        if not force and (hit := self._reader.hit(moment)):
            return hit
        return self._refresh(self._asked(as_of, force=force), moment)

    def inspect(self, as_of: datetime | str | None = None) -> Profile:
        """Return what `generate` would, without writing anything."""
        moment = times.resolve(as_of)
        if hit := self._reader.hit(moment):
            return hit
        return result_of(self._reader.compute(self._settings, moment), moment, "it is a preview")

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
        found = call(
            hash_of_the_app, self._connection, self._reader.pipeline(), self._settings, moment
        )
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

        found = call(
            hash_of_the_app, self._connection, self._reader.pipeline(), self._settings, moment
        )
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
        found = call(explain, self._connection, self._reader.pipeline(), self._settings, moment)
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
        self._reader.pipeline()  # A wrong catalog is refused before the change.
        is_look = as_of is not None and is_another_time(moment, extract_stored(self._connection))
        choose(self._connection, change, self._settings.require_opt_in)
        if is_look:
            return self.inspect(moment)
        # The person asked for this, so it is written even beside the app.
        return self._reader.hit(moment) or self._refresh(self._asked(as_of, app_waits=True), moment)

    def _refresh(self, settings: Settings, as_of: datetime) -> Profile:
        compute = partial(self._reader.compute, settings, as_of)
        if not settings.write_back:
            return result_of(compute(), as_of, WITHOUT_WRITE_BACK)
        try:
            self._connection.require_writable()
        except FileError as error:
            log.warning("%s, so the profile is not stored", error)
            return result_of(compute(), as_of, "the file cannot be written")
        update, outcome = refresh(self._connection, compute, settings)
        return result_of(update, as_of, WHY_NOT_STORED.get(outcome))


def _with(names: tuple[str, ...], name: str) -> tuple[str, ...]:
    return tuple(sorted({*names, name}))


def _without(names: tuple[str, ...], name: str) -> tuple[str, ...]:
    return tuple(other for other in names if other != name)
