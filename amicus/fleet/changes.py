"""Whether a source holds work for a run. Reads, and our own writes, do not count."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from amicus import code_version
from amicus.errors import FileError, LockedError, NotAUserDatabaseError
from amicus.fleet.manifest import Entry, Manifest
from amicus.fleet.scan import scan
from amicus.fleet.warehouse import Warehouse
from amicus.fleet.workspace import Workspace
from amicus.sqlite.connection import Connection
from amicus.sqlite.fingerprint import fingerprint
from amicus.userfile.extract import extract

# Dagster gives a sensor 60 seconds. Past this, a file that was touched counts as changed.
_LOOK_SECONDS = 20
_LOCK_WAIT_SECONDS = 0.1


class Content(NamedTuple):
    last_run: str  # The last complete one.
    at_last_run: str
    now: str


def content(source: Path, require_opt_in: bool) -> Content:
    """Opens only the files that were touched since a run last read or wrote them."""
    deadline = time.monotonic() + _LOOK_SECONDS
    # The run that follows warns of a damaged manifest.
    manifest = Manifest.load(Warehouse(Workspace.of(source), warn=lambda warning: None))
    marks = {}
    for key, path in scan(source).files.items():
        entry = manifest.entries.get(key)
        if entry and entry.deferred:
            marks[key] = "waiting"
        elif entry and manifest.vouches_for(key, path, require_opt_in):
            marks[key] = _mark(entry)
        elif time.monotonic() > deadline:
            marks[key] = f"touched {fingerprint(path)}"
        elif entry and entry.write_error and (settled := fingerprint(path, wait=True)):
            marks[key] = f"touched {settled}"  # It may have been mended, with its rows the same.
        else:
            marks[key] = _look_inside(path, entry, require_opt_in)
    latest = manifest.latest
    return Content(
        latest.completed_run,
        latest.completed_content if latest.number else _combined({}),
        _combined(marks),
    )


def content_of(entries: Mapping[str, Entry]) -> str:
    # A key that ends in a slash is a folder that could not be listed.
    return _combined({key: _mark(entry) for key, entry in entries.items() if key[-1] != "/"})


def _mark(entry: Entry) -> str:
    return entry.digests or entry.state


def _look_inside(path: str, entry: Entry | None, require_opt_in: bool) -> str:
    try:
        with Connection.to_read(path, timeout=_LOCK_WAIT_SECONDS) as connection:
            snapshot = extract(connection, require_opt_in=require_opt_in, with_copies=False)
    except LockedError:
        return _mark(entry) if entry else "unreadable"  # A later look will tell.
    except NotAUserDatabaseError:
        return "unreadable" if entry and entry.was_user else "other_database"
    except FileError:
        return "unreadable"
    return "opted_out" if snapshot.opted_out else " ".join(snapshot.digests.values())


def _combined(marks: Mapping[str, str]) -> str:
    return code_version.digest(
        sorted(item for item in marks.items() if item[1] != "other_database")
    )
