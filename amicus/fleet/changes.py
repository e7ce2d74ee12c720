"""Whether a source holds work for a run. Reads, and our own writes, do not count."""

import time

from amicus import code_version
from amicus.engine.pipeline import Pipeline
from amicus.fleet.files import read_files
from amicus.fleet.scan import scan
from amicus.settings import Settings
from amicus.sqlite.fingerprint import fingerprint
from amicus.sqlite.presence import is_locked_elsewhere
from amicus.userfile.copies import scratch_folder
from amicus.warehouse.manifest import Entry
from amicus.warehouse.store import Warehouse

# Dagster gives a sensor 60 seconds. Past this, a file that was touched counts as changed.
_LOOK_SECONDS = 20


def waiting(warehouse: Warehouse, pipeline: Pipeline, settings: Settings) -> str | None:
    """Digest the work that is waiting, if there is any. Only files that were touched are opened."""
    deadline = time.monotonic() + _LOOK_SECONDS
    files = scan(settings).files
    known = (key for key, entry in warehouse.manifest.items() if entry.path and _content(entry))
    work = {key: "gone" for key in known if key not in files}
    for key, file in files.items():
        if found := _work_in(file, warehouse.manifest.get(key), pipeline, settings, deadline):
            work[key] = found
    ledger = warehouse.ledger
    is_behind = any(number < ledger.number for number, _ in ledger.tables.values())
    return code_version.digest(sorted(work.items())) if work or is_behind else None


def _work_in(
    file: Entry, entry: Entry | None, pipeline: Pipeline, settings: Settings, deadline: float
) -> str:
    if not (entry and entry.vouches_for(file.path)):
        # A file that could not be written may have been mended, with its rows the same.
        may_be_mended = entry and entry.can_be_written and entry.error
        if (may_be_mended and fingerprint(file.path, wait=True)) or time.monotonic() > deadline:
            return f"touched {fingerprint(file.path)}"
        [(now, _)] = read_files(pipeline, settings, scratch_folder(), 0, [file])
        now.was_user |= bool(entry and entry.was_user)
        if not entry or (now.outcome != "locked" and _content(now) != _content(entry)):
            return _content(now)
    if not entry.can_be_written or entry.valid_until or entry.outcome in ("failed", "other_time"):
        return ""
    must_wait = entry.outcome in ("in_use", "locked") and is_locked_elsewhere(file.path)
    return "" if must_wait else _content(entry)


def _content(entry: Entry) -> str:
    """Sum up what a run makes of a file. It is empty for a database that is no user's."""
    if entry.can_be_written:
        state = entry.state
        return code_version.digest(state.digests, state.consent)
    return "" if entry.status == "other_database" and not entry.was_user else "unreadable"
