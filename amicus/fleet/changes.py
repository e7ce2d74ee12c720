"""Whether a source holds work for a run. Reads, and our own writes, do not count."""

import time
from typing import NamedTuple

from amicus import code_version, home
from amicus.engine.pipeline import Pipeline
from amicus.fleet.files import ToRead, read_files
from amicus.fleet.scan import scan
from amicus.settings import Settings
from amicus.sqlite.fingerprint import fingerprint
from amicus.sqlite.presence import is_locked_elsewhere
from amicus.warehouse.manifest import Known, Visit
from amicus.warehouse.store import Warehouse

# Dagster gives a sensor 60 seconds. Past this, a file that was touched counts as changed.
_LOOK_SECONDS = 20


class _Look(NamedTuple):
    content: str  # Sums up what a run makes of the file. Empty for a database that is no user's.
    needs_a_run: bool


def waiting(warehouse: Warehouse, pipeline: Pipeline, settings: Settings) -> str | None:
    """If there is work, digest the source's content, which a run's progress does not change.

    Only files that were touched are opened.
    """
    deadline, manifest = time.monotonic() + _LOOK_SECONDS, warehouse.manifest
    looks = {}
    for key, parts in scan(settings).files.items():
        file, visit = ToRead(key, parts, manifest.get(key)), warehouse.visits.get(key, Visit())
        looks[key] = _look_at(file, visit, pipeline, settings, deadline)
    has_lost_one = any(
        key not in looks and file.identity.path and _content(file) for key, file in manifest.items()
    )
    revision, tables = warehouse.metadata.revision, warehouse.metadata.tables
    is_behind = any(built_at < revision for built_at, _ in tables.values())
    if not (has_lost_one or is_behind or any(look.needs_a_run for look in looks.values())):
        return None
    return code_version.digest([(key, look.content) for key, look in looks.items() if look.content])


def _look_at(
    file: ToRead, visit: Visit, pipeline: Pipeline, settings: Settings, deadline: float
) -> _Look:
    known, path = file.before, file.parts.path
    if not (known and known.is_unchanged(file.parts)):
        if time.monotonic() > deadline:
            return _Look(f"touched {file.parts.fingerprint}", True)
        [now] = read_files(pipeline, settings, home.copies(), 0, [file])
        if not known or (now.visit.outcome != "locked" and _content(now.known) != _content(known)):
            return _Look(_content(now.known), bool(_content(now.known)))
        if known.can_be_written and visit.error and fingerprint(path, wait=True):
            return _Look(_content(known), True)  # It may have been mended, with its rows the same.
    is_unwritten = known.can_be_written and known.valid_until is None
    must_wait = visit.outcome in ("in_use", "locked") and is_locked_elsewhere(path)
    is_hopeless = visit.outcome in ("failed", "other_time")
    return _Look(_content(known), is_unwritten and not (must_wait or is_hopeless))


def _content(file: Known) -> str:
    return "" if file.status == "other_database" else file.digest or "unreadable"
