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


def profile(file: ServedFile, *, force: bool) -> ProfileAnswer:
    as_of = file.as_of

    def without_writing(connection: Connection) -> ProfileAnswer | None:
        reader = ProfileReader(connection, file.pipeline, file.settings)
        look = reader.look()
        if _is_withheld(file, look.state):
            return _answer(empty_profile(look.state, as_of), _span(None, as_of))
        if not force and (hit := look.hit(as_of)):
            return _answer(hit, _span(look.stamp, as_of))
        if file.settings.write_back:
            return None
        update = reader.compute(replace(file.settings, force=force), as_of)
        made = result_of(update, as_of, WITHOUT_WRITE_BACK)
        return _answer(made, _span(cache.stamp_of(update.after), as_of))

    # Closing a writable connection takes an exclusive lock, which a hit does without.
    if answer := file.read(without_writing):
        return answer
    with file.open() as db:
        return _answer(db.profile.generate(force, file.settings.as_of))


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


def _answer(made: Profile, valid: range = range(0)) -> ProfileAnswer:
    json = models.Profile.model_validate(made, from_attributes=True).model_dump_json().encode()
    if made.opted_out:
        return ProfileAnswer(json, "empty", valid)
    return ProfileAnswer(json, "hit" if made.cache_hit else "miss", valid)


def _span(stamp: cache.Stamp | None, as_of: datetime) -> range:
    """Say when a profile is right. An empty one has no stamp."""
    now = int(as_of.timestamp())
    return range(stamp.valid_from, stamp.valid_until) if stamp else range(now, now + _EMPTY_SECONDS)
