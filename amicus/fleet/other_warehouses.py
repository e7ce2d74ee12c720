"""What reaches across the warehouses in AMICUS_HOME: a source that moved, and a person who left."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import polars as pl

from amicus import home, limits
from amicus.errors import LockedError
from amicus.fleet.logs import log
from amicus.fleet.scan import file_at, key_of
from amicus.settings import Settings
from amicus.userfile.copies import GZIP
from amicus.warehouse import erasures, lock
from amicus.warehouse.manifest import Entry
from amicus.warehouse.store import Warehouse


def folder_of(settings: Settings) -> Path:
    """Find a source's folder. If the source was moved, its folder is brought along first."""
    source = settings.path()
    own = home.sources() / (settings.warehouse or home.source_id(source.resolve()))
    if settings.warehouse or own.exists() or not source.is_dir():
        return own
    for other in every_warehouse():
        was_at = Path(other.ledger.source)
        has_no_name = other.ledger.source and other.folder.name == home.source_id(was_at.resolve())
        if has_no_name and _has_moved(other.manifest.values(), was_at, source):
            erasures.follow(other.folder.name, own.name)
            with suppress(FileNotFoundError):  # Another run has just done the same.
                other.folder.replace(own)
            break
    return own


def every_warehouse() -> Iterator[Warehouse]:
    return map(Warehouse, sorted({path.parent for path in home.sources().glob("*/*.parquet")}))


def spread_opt_outs(own: Path, entries: Iterable[Entry]) -> None:
    """Remove those who have turned Amicus off from the other warehouses that read their files."""
    off = [e for e in entries if e.status == "opted_out" and e.state.consent == "turned_off"]
    for other in every_warehouse() if off else ():
        if other.folder != own and (keys := keys_of(other, off)):
            try:
                with lock.claimed(other.folder, limits.LOCK_WAIT_SECONDS):  # It may wait for ours.
                    remove_users(Warehouse(other.folder), keys)
            except LockedError as error:
                log.warning("%s; the next run removes those who opted out from it", error)


def keys_of(warehouse: Warehouse, files: Collection[Entry]) -> list[str]:
    """Find the keys under which a warehouse may hold rows from these files."""
    entries = warehouse.manifest
    identities = {file.identity for file in files} - {""}
    identities |= {identity.lstrip("0123456789") for identity in identities}  # As format 4 has it.
    keys = keys_at(warehouse, {file.path for file in files})
    keys |= {key for key, entry in entries.items() if entry.identity in identities}
    # A folder that is moved to another disk has new files, and only the keys stay.
    keys |= {f.user_key for f in files if f.user_key in entries and _is_gone(entries[f.user_key])}
    return [key for key in keys & entries.keys() if entries[key].status != "opted_out"]


def keys_at(warehouse: Warehouse, paths: Collection[str]) -> set[str]:
    """Find the keys that stand for these paths in a warehouse, whether it has rows or not."""
    paths = {path.removesuffix(GZIP) for path in paths}
    # By its source too, since tables can outlast the manifest, and format 4's has no paths.
    return {key for key, e in warehouse.manifest.items() if e.path.removesuffix(GZIP) in paths} | {
        key_of(path.name if path == place else path.relative_to(place).as_posix())
        for path in map(Path, paths)
        for place in (path, *path.parents)
        if warehouse.ledger.source == str(place) or warehouse.folder.name == home.source_id(place)
    }


def remove_users(warehouse: Warehouse, keys: Collection[str]) -> None:
    """Remove some users from every table. A damaged one goes whole, and a run builds it again."""
    for name in warehouse.names():
        if not warehouse.has(name):
            warehouse.path(name).unlink()
        elif "user_key" in (rows := warehouse.scan(name)).collect_schema():
            others = rows.filter(~pl.col("user_key").is_in(list(keys)))
            warehouse.store(name, others, warehouse.built_at(name))
    warehouse.commit()


def _is_gone(entry: Entry) -> bool:
    return bool(entry.path) and not os.path.lexists(entry.path)


def _has_moved(entries: Collection[Entry], was_at: Path, source: Path) -> bool:
    """Whether a folder has none of its files left, and one of them is now in `source`."""
    was_a_file = any(e.path == str(was_at) for e in entries)
    if was_a_file or any(os.path.lexists(was_at / e.user_key) for e in entries):
        return False
    here = ((e.identity, file_at(e.user_key, str(source / e.user_key)).identity) for e in entries)
    return any(then == now != "" for then, now in here)
