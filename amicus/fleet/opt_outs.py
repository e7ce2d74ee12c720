"""Opt-outs reach every warehouse that read the file, even from a run that fails."""

import logging
from pathlib import Path

from more_itertools import chunked, flatten

from amicus import home, limits, times
from amicus.engine.builtin import builtin
from amicus.errors import LockedError
from amicus.fleet.files import FILES_PER_BATCH, Done, ToRead, ToWrite, read_files, write_files
from amicus.fleet.scan import scan
from amicus.settings import Settings
from amicus.warehouse import people
from amicus.warehouse.locating import folder_of
from amicus.warehouse.manifest import Manifest
from amicus.warehouse.people import Sighting
from amicus.warehouse.store import Warehouse, every_warehouse, locked

log = logging.getLogger(__name__)


def remove_from_other_warehouses(own: Path, files: Manifest) -> None:
    """Those who merely never consented stay, since another warehouse may not require that."""
    off = [Sighting.of(key, file) for key, file in files.items() if file.has_turned_off]
    for other in every_warehouse() if off else ():
        if other.folder != own and (keys := _keys_with_rows(other, off)):
            try:
                with locked(other.folder, limits.LOCK_WAIT_SECONDS) as held:  # It may wait for us.
                    held.forget(keys)
                    held.commit()
            except LockedError as error:
                log.warning("%s; the next run removes those who opted out from it", error)


def carry_out(settings: Settings) -> None:
    """Do what a failed run owes to those who opted out. It uses no rules and no extension."""
    if not (Warehouse(folder := folder_of(settings)).manifest and settings.path().exists()):
        return
    with locked(folder, wait=1) as warehouse:  # Another run that has it will do the same.
        if not (off := _find(warehouse.manifest, settings)):
            return
        to_clear = [ToWrite(f.key, f.known, f.snapshot, {}, True) for f in off if f.snapshot]
        written = write_files(builtin(), settings, times.resolve(None), False, to_clear)
        uncleared = {file.key: file.visit for file in written if file.visit.outcome != "stored"}
        for key, visit in uncleared.items():
            log.warning("%s keeps our rows for now: %s", key, visit.error or "it is in use")
        warehouse.forget({file.key for file in off}, to_try_again=uncleared)
        warehouse.commit()
        remove_from_other_warehouses(folder, {file.key: file.known for file in off})


def _find(manifest: Manifest, settings: Settings) -> list[Done]:
    """Read the users who may have opted out since they were last written."""
    due = (
        ToRead(key, file, known)
        for key, file in scan(settings).files.items()
        if (known := manifest.get(key)) and known.was_user and settings.user in (None, key)
        if not known.is_unchanged(file) or (known.status == "opted_out" and not known.valid_until)
    )
    batches = chunked(due, FILES_PER_BATCH)
    read = flatten(read_files(builtin(), settings, home.copies(), 0, some) for some in batches)
    return [file for file in read if file.known.status == "opted_out"]


def _keys_with_rows(warehouse: Warehouse, files: list[Sighting]) -> set[str]:
    """Where it is unsure whether a key is theirs, it goes. A run would bring a stranger back."""
    manifest = warehouse.manifest
    keys = people.keys_in(warehouse, files).keys() & manifest.keys()
    return {key for key in keys if manifest[key].status != "opted_out"}
