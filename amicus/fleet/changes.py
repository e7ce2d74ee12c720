"""Whether a source holds work for a run. Reads, and our own writes, do not count."""

import time
from pathlib import Path

from amicus import code_version, home
from amicus.engine.pipeline import Pipeline
from amicus.fleet import manifest as manifests
from amicus.fleet.entry import Entry
from amicus.fleet.files import read_files
from amicus.fleet.scan import File, scan
from amicus.fleet.warehouse import Warehouse
from amicus.settings import Settings
from amicus.sqlite.fingerprint import fingerprint
from amicus.sqlite.presence import is_open_elsewhere

# Dagster gives a sensor 60 seconds. Past this, a file that was touched counts as changed.
_LOOK_SECONDS = 20


def waiting(warehouse: Warehouse, pipeline: Pipeline, settings: Settings) -> str | None:
    """Digest the work that is waiting, if there is any. Only files that were touched are opened."""
    deadline = time.monotonic() + _LOOK_SECONDS
    manifest, files = manifests.load(warehouse), scan(settings).files
    work = {
        key: "gone"
        for key, entry in manifest.items()
        if entry.path and key not in files and entry.status != "other_database"
    }
    for key, file in files.items():
        entry = manifest.get(key)
        if entry and entry.vouches_for(file, settings.require_opt_in):
            found = None
        elif time.monotonic() > deadline:
            found = f"touched {fingerprint(file.path)}"
        elif (
            entry
            and entry.can_be_written
            and entry.error
            and (settled := fingerprint(file.path, wait=True))
        ):
            found = f"touched {settled}"  # It may have been mended, with its rows the same.
        else:
            found = _changed_content(file, entry, pipeline, settings, warehouse.workspace.work)
        if found := found or (_unfinished(entry, file) if entry else None):
            work[key] = found
    is_behind = any(
        number < warehouse.ledger.number for number, _ in warehouse.ledger.tables.values()
    )
    return code_version.digest(sorted(work.items())) if work or is_behind else None


def _changed_content(
    file: File, entry: Entry | None, pipeline: Pipeline, settings: Settings, scratch: Path
) -> str | None:
    if not settings.write_back:
        home.private_folder(scratch)
    ((now, _),) = read_files(pipeline, settings, scratch, 0, [file])
    if entry and now.outcome == "locked":
        return None  # A later look will tell.
    if now.status == "other_database" and not (entry and entry.was_user):
        return None
    is_same = entry and (entry.content, entry.status == "user") == (
        now.content,
        now.status == "user",
    )
    return None if is_same else now.content or "unreadable"


def _unfinished(entry: Entry, file: File) -> str | None:
    """A run read the file and has not written it, and might now."""
    if (
        not entry.can_be_written
        or entry.valid_until
        or entry.error
        or entry.outcome == "other_time"
    ):
        return None
    return None if entry.outcome == "in_use" and is_open_elsewhere(file.path) else entry.content
