"""Everything that we hold of one person, as a zip."""

import json
import os
import zipfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import polars as pl

from amicus import limits
from amicus.admin.people import WHAT_A_KEY_IS, Person
from amicus.chats.sessions import SessionStore
from amicus.chats.store import ChatStore
from amicus.engine import builtin
from amicus.errors import FileError, NotFoundError, writing_to
from amicus.fleet.other_warehouses import every_warehouse
from amicus.settings import Settings
from amicus.store import documents
from amicus.store.profile import ProfileStore
from amicus.store.usage import UsageStore
from amicus.userfile import copies
from amicus.warehouse.store import MANIFEST, Warehouse

# Columns of the manifest that say where the file lies, which is not about the person.
_OF_THIS_MACHINE = ("path", "identity", "file_size", "modified", "fingerprint")


@dataclass(frozen=True)
class Exported:
    user: str
    output: Path
    has_file: bool  # Without it, there are only warehouse rows.
    warehouses: list[str]
    files: list[str]  # In the zip.


def export(settings: Settings, key: str, output: Path) -> Exported:
    """Write a new zip that its owner alone can read. Nothing else is changed."""
    if os.path.lexists(output):
        raise FileError(output, "already exists; remove it, or choose another name")
    person, members, warehouses = Person.find(settings, key), dict[str, str](), []
    if person.is_erased():
        raise NotFoundError(f"{key!r} is erased, so we hold nothing of theirs")
    if person.is_listed:
        members |= _from_file(person.file.path, settings, settings.time())
    for warehouse in every_warehouse():
        if tables := _from_warehouse(warehouse, person):
            warehouses.append(name := warehouse.folder.name)
            members |= {f"warehouses/{name}/{table}.json": rows for table, rows in tables.items()}
    if not members:
        raise NotFoundError(f"no user {key!r} in {settings.source}: {WHAT_A_KEY_IS}")
    _write(output, members)
    return Exported(person.key, output, person.is_listed, warehouses, list(members))


def _from_file(path: str, settings: Settings, as_of: datetime) -> dict[str, str]:
    pipeline, wait = builtin.load(settings), limits.LOCK_WAIT_SECONDS
    with copies.opened_copy(path, copies.scratch_folder(), wait) as connection, connection.read():
        profiles = ProfileStore(connection, pipeline, settings)
        profile = documents.of_profile(profiles.inspect(as_of))
        usage = documents.of_usage(UsageStore(connection, settings), as_of)
        sessions = SessionStore(ChatStore(connection))
        return {
            "profile.json": documents.to_json(profile | {"stored_prose": profiles.stored_prose()}),
            "usage.json": documents.to_json(usage),
            "conversations.json": sessions.export_json(),
            "conversations.md": sessions.export_markdown(),
        }


def _from_warehouse(warehouse: Warehouse, person: Person) -> dict[str, str]:
    """Give their rows of each table as JSON, or nothing if no table has any."""
    if not (keys := person.keys_in(warehouse)):
        return {}
    tables = {
        name: rows.filter(pl.col("user_key").is_in(list(keys))).collect()
        for name in warehouse.names()
        if "user_key" in (rows := warehouse.scan(name)).collect_schema()
    }
    if all(rows.is_empty() for rows in tables.values()):
        return {}
    if MANIFEST in tables:
        tables[MANIFEST] = tables[MANIFEST].drop(_OF_THIS_MACHINE, strict=False)
    return {
        name: json.dumps(rows.to_dicts(), indent=2, default=str) for name, rows in tables.items()
    }


def _write(output: Path, members: dict[str, str]) -> None:
    with writing_to(output):
        descriptor = os.open(output, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            with (
                os.fdopen(descriptor, "wb") as file,
                zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
            ):
                for name, text in members.items():
                    archive.writestr(name, text)
        except BaseException:
            output.unlink()
            raise
