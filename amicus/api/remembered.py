"""Recent profiles, so that a file which has not changed need not be opened."""

from typing import NamedTuple

from cachetools import LRUCache

from amicus.api.answers import ProfileAnswer
from amicus.api.served_file import ServedFile

MOST_BYTES = 64 * 2**20  # Some 25,000 people.
_BYTES_PER_ENTRY = 800  # Besides its JSON.


class _Entry(NamedTuple):
    made_from: tuple[str | None, str]
    answer: ProfileAnswer


class RememberedProfiles:
    """An opt-out or a hidden section is a write to the file, which its fingerprint shows."""

    def __init__(self) -> None:
        self._entries = LRUCache[str, _Entry](MOST_BYTES, getsizeof=_size)

    def get(self, file: ServedFile) -> ProfileAnswer | None:
        entry, now = self._entries.get(file.parts.path), int(file.as_of.timestamp())
        if entry and entry.made_from == _made_from(file) and now in entry.answer.valid:
            return entry.answer
        return None

    def put(self, file: ServedFile, answer: ProfileAnswer) -> None:
        """Keep an answer that was read after `file` was fingerprinted."""
        again = answer if answer.result == "empty" else answer._replace(result="hit")
        entry = _Entry(_made_from(file), again)
        if file.parts.fingerprint and answer.valid and _size(entry) <= MOST_BYTES:
            self._entries[file.parts.path] = entry
        else:
            self._entries.pop(file.parts.path, None)


def _made_from(file: ServedFile) -> tuple[str | None, str]:
    return file.parts.fingerprint, file.pipeline.version


def _size(entry: _Entry) -> int:
    return len(entry.answer.json) + _BYTES_PER_ENTRY
