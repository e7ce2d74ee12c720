"""The answers that may need the engines. A worker process makes them.

An app's file whose person never consented is answered as if they had opted out, unless
`require_opt_in` was set either way. That default decides only what leaves: unlike the setting, it
removes nothing from the file.
"""

from dataclasses import replace
from datetime import datetime
from typing import Literal, NamedTuple

from amicus import Profile, SectionExplanation
from amicus.api import models
from amicus.api.served_file import ServedFile
from amicus.profile import cache
from amicus.sqlite.connection import Connection
from amicus.store import documents
from amicus.store.profile import WITHOUT_WRITE_BACK, ProfileStore
from amicus.store.reader import ProfileReader, empty_profile, result_of
from amicus.store.usage import UsageStore
from amicus.userfile.extract import FileState, extract

_EMPTY_SECONDS = 60  # After which an empty profile gets a new `generated_at`.


class ProfileAnswer(NamedTuple):
    json: bytes
    result: Literal["hit", "miss", "empty"]
    valid: range  # The epoch seconds in which the file, if unchanged, gives this same answer.
    was_written: bool = False


def profile(file: ServedFile, *, force: bool) -> ProfileAnswer:
    # Closing a writable connection takes an exclusive lock, which a hit does without.
    if answer := without_writing(file, force=force):
        return answer
    with file.open() as db:
        made = db.profile.generate(force, file.settings.as_of)
    return _answer(made)._replace(was_written=made.stored)


def without_writing(file: ServedFile, *, force: bool = False) -> ProfileAnswer | None:
    """Give the profile, unless it is one that should be stored."""
    as_of = file.as_of

    def read(connection: Connection) -> ProfileAnswer | None:
        reader = ProfileReader(connection, file.pipeline, file.settings)
        look = reader.look()
        if _is_withheld(file, look.state):
            return _lasting(empty_profile(look.state, as_of), None, as_of)
        if not force and (hit := look.hit(as_of)):
            return _lasting(hit, look.stamp, as_of)
        if file.settings.write_back:
            return None
        update = reader.compute(replace(file.settings, force=force), as_of)
        made = result_of(update, as_of, WITHOUT_WRITE_BACK)
        return _lasting(made, cache.stamp_of(update.after), as_of)

    return file.read(read)


def choose(file: ServedFile, *, section: str, hidden: bool) -> ProfileAnswer:
    as_of = file.settings.as_of
    made = file.write(lambda db: (db.profile.hide if hidden else db.profile.unhide)(section, as_of))
    if _is_withheld(file, state := file.read(_state)):
        made = empty_profile(state, made.generated_at)
    return _answer(made)


def sections(file: ServedFile) -> list[SectionExplanation]:
    def read(connection: Connection) -> list[SectionExplanation]:
        if _is_withheld(file, _state(connection)):
            return []
        store = ProfileStore(connection, file.pipeline, file.settings)
        return store.explain(file.settings.as_of, all_sections=True)

    return file.read(read)


def usage(file: ServedFile) -> models.Usage:
    def read(connection: Connection) -> models.Usage:
        with connection.read():
            is_withheld = _is_withheld(file, _state(connection))
            settings = replace(file.settings, require_opt_in=True) if is_withheld else file.settings
            store = UsageStore(connection, settings)
            return models.Usage(**documents.of_usage(store, file.as_of))

    return file.read(read)


def _state(connection: Connection) -> FileState:
    return extract(connection, lambda _: ())[0]


def _is_withheld(file: ServedFile, state: FileState) -> bool:
    is_default = not file.settings.is_given("require_opt_in")
    return is_default and state.is_apps and state.consent == "never_given"


def _answer(made: Profile) -> ProfileAnswer:
    json = models.Profile.model_validate(made, from_attributes=True).model_dump_json().encode()
    if made.opted_out:
        return ProfileAnswer(json, "empty", range(0))
    return ProfileAnswer(json, "hit" if made.cache_hit else "miss", range(0))


def _lasting(made: Profile, stamp: cache.Stamp | None, as_of: datetime) -> ProfileAnswer:
    """Make an answer that may be given again. An empty profile has no stamp."""
    now = int(as_of.timestamp())
    until = stamp.valid_until if stamp else now + _EMPTY_SECONDS
    # The stamp does not end when the clock catches up with later activity.
    return _answer(made)._replace(valid=range(now, now + 1 if made.has_later_activity else until))
