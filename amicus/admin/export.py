"""Everything that we hold of one person, as a zip."""

import json
import os
import zipfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import polars as pl

from amicus import limits
from amicus.admin.person import WHAT_A_KEY_IS, Person
from amicus.chats.sessions import SessionStore
from amicus.chats.store import ChatStore
from amicus.engine import builtin
from amicus.errors import FileError, NotFoundError, writing_to
from amicus.settings import Settings
from amicus.store import documents
from amicus.store.profile import ProfileStore
from amicus.store.usage import UsageStore
from amicus.userfile import copies
from amicus.userfile.parts import Parts
from amicus.warehouse.store import Warehouse, every_warehouse
from amicus.warehouse.tables import MANIFEST

# Columns of the manifest that say where the file lies, which is not about the person.
_OF_THIS_MACHINE = ("path", "inode", "identity", "file_size", "modified", "fingerprint")
_IN_THE_FILE = "their profile, usage and conversations"


@dataclass(frozen=True)
class Exported:
    user: str
    output: Path
    has_file: bool  # Without it, there are only warehouse rows.
    warehouses: list[str]
    files: list[str]  # In the zip.
    left_out: list[str]  # Warehouses with rows that may be theirs, or may be someone else's.
    missing: list[str]  # What could not be read, with the cause.


def export(settings: Settings, key: str, output: Path) -> Exported:
    """Write a new zip that its owner alone can read. Nothing else is changed."""
    if os.path.lexists(output):
        raise FileError(output, "already exists; remove it, or choose another name")
    person, members = Person.find(settings, key), dict[str, str]()
    if person.is_erased():
        raise NotFoundError(f"{key!r} is erased, so we hold nothing of theirs")
    warehouses, unsure, missing, damage = [], [], [], None
    if person.is_listed:
        try:
            members |= _from_file(person.file, settings, settings.time())
        except FileError as error:
            if error.path != Path(person.file.path):
                raise
            damage = error
            missing.append(f"{_IN_THE_FILE}, as their file cannot be read: {error.cause}")
    for warehouse in every_warehouse():
        name, keys = warehouse.folder.name, person.keys_in(warehouse)
        if any(keys[key] == "unsure" for key in keys.keys() & warehouse.users().keys()):
            unsure.append(name)
        if tables := _from_warehouse(warehouse, [key for key in keys if keys[key] == "yes"]):
            warehouses.append(name)
            members |= {f"warehouses/{name}/{table}.json": rows for table, rows in tables.items()}
    if not members:
        raise damage or NotFoundError(f"no user {key!r} in {settings.source}: {WHAT_A_KEY_IS}")
    if missing:
        members["MISSING.txt"] = "".join(f"{line}\n" for line in ["This export lacks:", *missing])
    _write(output, members)
    return Exported(
        person.key, output, person.is_listed, warehouses, list(members), unsure, missing
    )


def _from_file(file: Parts, settings: Settings, as_of: datetime) -> dict[str, str]:
    pipeline = builtin.load(settings)
    with copies.opened_copy(file, limits.LOCK_WAIT_SECONDS) as connection, connection.read():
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


def _from_warehouse(warehouse: Warehouse, keys: list[str]) -> dict[str, str]:
    """Give these keys' rows of each table as JSON, or nothing if no table has any."""
    tables = {
        name: rows.filter(pl.col("user_key").is_in(keys)).collect()
        for name in (warehouse.names() if keys else ())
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
