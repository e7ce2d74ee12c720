"""Deciding which files of a source a run must open."""

from dataclasses import dataclass
from pathlib import Path

from amicus.errors import InvalidInputError
from amicus.fleet.manifest import Entry
from amicus.fleet.scan import scan
from amicus.profile.cache import recipe
from amicus.sqlite.fingerprint import fingerprint
from amicus.userfile.request import Request


@dataclass(frozen=True)
class Plan:
    due: dict[str, str]  # `user_key` to real path.
    left_alone: set[str]  # Their warehouse rows stay.
    entries: dict[str, Entry]  # The manifest, less removed files, with those due unsettled.
    unreadable_folders: dict[str, str]


def plan(source: Path, known: dict[str, Entry], request: Request, user: str | None) -> Plan:
    """With `user`, that one file is due, whatever we know of it."""
    found, ours = scan(source), recipe(request.catalog)
    if user is None:
        due = {
            key: path
            for key, path in found.files.items()
            if key not in known or not known[key].still_holds(fingerprint(path), ours, request)
        }
    elif user in found.files:
        due = {user: found.files[user]}
    else:
        example = next((f", such as {key!r}" for key in found.files), "")
        raise InvalidInputError(
            f"no user {user!r} in {source}; a user is a file's path within the source{example}"
        )
    entries = {
        key: entry.unsettled() if key in due else entry
        for key, entry in known.items()
        if key in found.files
    }
    unreadable = found.unreadable_folders if user is None else {}
    return Plan(due, found.files.keys() - due.keys(), entries, unreadable)
