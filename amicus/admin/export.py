"""Everything that we hold of one person, as a zip."""

import json
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl

from amicus import limits
from amicus.admin.person import WHAT_A_KEY_IS, Person
from amicus.chats.sessions import SessionStore
from amicus.chats.store import ChatStore
from amicus.engine import builtin
from amicus.engine.pipeline import Pipeline
from amicus.errors import AmicusError, ExtensionError, FileError, NotFoundError, writing_to
from amicus.settings import Settings
from amicus.store import documents
from amicus.store.profile import ProfileStore
from amicus.store.usage import UsageStore
from amicus.userfile import copies
from amicus.userfile.parts import Parts
from amicus.warehouse.store import Warehouse, every_warehouse
from amicus.warehouse.tables import BOOKKEEPING, MANIFEST

# Columns of the manifest that say where the file lies, which is not about the person.
_OF_THIS_MACHINE = ("path", "inode", "identity", "file_size", "modified", "fingerprint")


@dataclass(frozen=True)
class Exported:
    user: str
    output: Path
    has_file: bool  # Without it, there are only warehouse rows.
    warehouses: list[str]
    files: list[str]  # In the zip.
    left_out: list[str]  # Warehouses with rows that may be theirs, or may be someone else's.
    missing: list[str]  # What could not be read, with the cause.


class _Found(NamedTuple):
    members: dict[str, str]  # Of the zip, by name.
    missing: list[str]


def export(settings: Settings, key: str, output: Path) -> Exported:
    """Write a new zip that its owner alone can read. Nothing else is changed."""
    if os.path.lexists(output):
        raise FileError(output, "already exists; remove it, or choose another name")
    pipeline, person = builtin.load(settings), Person.find(settings, key)
    if person.is_erased():
        raise NotFoundError(f"{key!r} is erased, so we hold nothing of theirs")
    found = _from_file(person.file, pipeline, settings) if person.is_listed else _Found({}, [])
    members, missing, warehouses, unsure = dict(found.members), list(found.missing), [], []
    for warehouse in every_warehouse():
        found, is_unsure = _from_warehouse(warehouse, person)
        members |= found.members
        missing += found.missing
        warehouses += [warehouse.folder.name] if found.members else []
        unsure += [warehouse.folder.name] if is_unsure else []
    if not members and missing:
        raise AmicusError(f"nothing can be exported: it would lack {'; '.join(missing)}")
    if not members:
        raise NotFoundError(f"no user {key!r} in {settings.source}: {WHAT_A_KEY_IS}")
    if missing:
        members["MISSING.txt"] = "".join(f"This export lacks {what}\n" for what in missing)
    _write(output, members)
    return Exported(
        person.key, output, person.is_listed, warehouses, list(members), unsure, missing
    )


def _from_file(file: Parts, pipeline: Pipeline, settings: Settings) -> _Found:
    found, as_of = _Found({}, []), settings.time()
    try:
        with copies.opened_copy(file, limits.LOCK_WAIT_SECONDS) as connection, connection.read():
            usage = documents.of_usage(UsageStore(connection, settings), as_of)
            sessions = SessionStore(ChatStore(connection))
            found.members["usage.json"] = documents.to_json(usage)
            found.members["conversations.json"] = sessions.export_json()
            found.members["conversations.md"] = sessions.export_markdown()
            profiles = ProfileStore(connection, pipeline, settings)
            profile = documents.of_profile(profiles.inspect(as_of))
            profile["stored_prose"] = profiles.stored_prose()
            found.members["profile.json"] = documents.to_json(profile)
    except ExtensionError as error:
        found.missing.append(f"their profile: {error}")
    except FileError as error:
        if error.path != Path(file.path):
            raise
        cause = f"{error.path.name}: {error.cause}"
        return _Found({}, [f"their profile, usage and conversations: {cause}"])
    return found


def _from_warehouse(warehouse: Warehouse, person: Person) -> tuple[_Found, bool]:
    """Give their rows of each table as JSON, and whether any that may be theirs are left out."""
    answers, manifest = person.keys_in(warehouse), warehouse.manifest
    is_unsure = any(answers[key] == "unsure" for key in answers.keys() & warehouse.users().keys())
    keys = [key for key, answer in answers.items() if answer == "yes"]
    read_in = max((manifest[key].changed_in for key in keys if key in manifest), default=0)
    tables, missing = {}, []
    for name in warehouse.names() if keys else ():
        if not warehouse.has(name):
            missing.append(f"the table {name} of {warehouse.folder.name}, which is damaged")
        elif "user_key" in (table := warehouse.scan(name)).collect_schema():
            rows = table.filter(pl.col("user_key").is_in(keys)).collect()
            if name in BOOKKEEPING or warehouse.built_at(name) >= read_in:
                tables[name] = (
                    rows.drop(_OF_THIS_MACHINE, strict=False) if name == MANIFEST else rows
                )
            elif rows.height:  # They are from an earlier file, which may have been someone else's.
                is_unsure = True
    has_rows = any(rows.height for rows in tables.values())
    members = {
        f"warehouses/{warehouse.folder.name}/{name}.json": json.dumps(
            rows.to_dicts(), indent=2, default=str
        )
        for name, rows in (tables.items() if has_rows else ())
    }
    return _Found(members, missing), is_unsure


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
