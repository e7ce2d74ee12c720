"""Bringing `user_files` and the raw tables up to date. Only files that changed are read."""

import json
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain

import polars as pl

from amicus.engine import raw
from amicus.errors import InvalidInputError
from amicus.fleet import tables
from amicus.fleet.batches import Failed, extract_batch, in_batches
from amicus.fleet.manifest import Entry
from amicus.fleet.opening import Fleet
from amicus.fleet.scan import Scan, scan
from amicus.fleet.warehouse import Table, packed
from amicus.userfile.extract import Extracted
from amicus.userfile.stored import Choices

_USERS_PER_PART = 2_000
_BYTES_PER_PART = 64 * 2**20
_EMPTIED = "was a user.db, and now has none of the app's tables; remove it if that is meant"


def extract(fleet: Fleet, meanwhile: Callable[[], object] = lambda: None) -> None:
    """With `options.user`, that file alone, unless the others are not in the warehouse yet.

    `meanwhile` is called once workers are reading, if any file is read.
    """
    manifest, latest, user = fleet.manifest, fleet.manifest.latest, fleet.options.user
    found, require_opt_in = scan(fleet.path), fleet.request.require_opt_in
    if user is not None and user not in found.files:
        raise _no_such_user(fleet, found)
    is_whole = all(tables.is_current(fleet, name) for name in raw.RAW_TABLES)
    alone = user is not None and is_whole and latest.require_opt_in == require_opt_in
    if not is_whole:
        manifest.start_afresh()
    bases, before = {name: tables.base(fleet, name) for name in raw.RAW_TABLES}, manifest.users()

    if not alone:
        manifest.keep_only(found.files)
    due = {
        key: path
        for key, path in found.files.items()
        if key == user or not (alone or manifest.vouches_for(key, path, require_opt_in))
    }
    manifest.begin(fleet.run, require_opt_in)
    fresh = _read(fleet, due, meanwhile)
    if not alone:
        for key, cause in found.unreadable_folders.items():
            manifest.entries[key] = Entry("unreadable", read_error=cause)
    manifest.entries = dict(sorted(manifest.entries.items()))
    _date(fleet, alone)

    users = manifest.users()
    any_changed = any(entry.changed_in == latest.number for entry in users.values())
    if any_changed or users.keys() != before.keys() or not is_whole:
        latest.changed_in, latest.completed_content = latest.number, ""
        _replace_rows(fleet, bases, fresh)
    # Until the manifest is saved, the new tables are not current, and no step takes them.
    manifest.save(fleet.warehouse)
    fleet.built += raw.RAW_TABLES
    store_user_files(fleet)


def redate(fleet: Fleet) -> None:
    """Move the stored extraction to this run's `as_of`, and open no file."""
    user, as_of = fleet.options.user, fleet.request.as_of.timestamp()
    if any(e.as_of != as_of for key, e in fleet.manifest.entries.items() if user in (None, key)):
        fleet.manifest.latest.number += 1
        fleet.manifest.latest.run = ""
        _date(fleet, alone=user is not None)
        fleet.manifest.save(fleet.warehouse)


def store_user_files(fleet: Fleet) -> None:
    users = fleet.manifest.users().items()
    rows = raw.user_files((key, _choices(e.choices_json, e.app_compat)) for key, e in users)
    fleet.warehouse.store("user_files", [rows.lazy()], tables.built_from(fleet, "user_files"))
    fleet.built.append("user_files")


def _no_such_user(fleet: Fleet, found: Scan) -> InvalidInputError:
    example = next((f", such as {key!r}" for key in found.files), "")
    return InvalidInputError(
        f"no user {fleet.options.user!r} in {fleet.path};"
        f" a user is a file's path within the source{example}"
    )


def _replace_rows(
    fleet: Fleet, bases: dict[str, Table | None], fresh: dict[str, list[pl.LazyFrame]]
) -> None:
    def replace_in(name: str) -> None:
        rows = pl.concat(fresh[name])
        tables.replace_rows(
            fleet, {name: bases[name]}, lambda keys: {name: tables.rows_of(rows, keys)}
        )

    with ThreadPoolExecutor(2) as threads:  # One computes while the other waits for the disk.
        list(threads.map(replace_in, bases))


def _date(fleet: Fleet, alone: bool) -> None:
    latest, as_of = fleet.manifest.latest, int(fleet.request.as_of.timestamp())
    for key, entry in fleet.manifest.entries.items():
        if not alone or key == fleet.options.user:
            entry.dated_in, entry.as_of = latest.number, as_of
            entry.app_compat = fleet.request.app_compat
    if not alone:
        latest.as_of = as_of


def _read(
    fleet: Fleet, due: dict[str, str], meanwhile: Callable[[], object]
) -> dict[str, list[pl.LazyFrame]]:
    """Notes each file in the manifest. Returns the rows of the users whose history changed."""
    entries = fleet.manifest.entries

    def changed(files: Iterable[Extracted | Failed]) -> Iterator[Extracted]:
        for done, file in enumerate(files, start=1):
            if done == 1:
                meanwhile()
            fleet.listener.progress("Reading", done, len(due))
            entry = entries[file.user_key] = _entry(fleet, file, entries.get(file.user_key))
            if isinstance(file, Extracted) and entry.changed_in == fleet.manifest.latest.number:
                yield file

    parts: dict[str, list[pl.LazyFrame]] = {name: [] for name in raw.RAW_TABLES}
    read = partial(extract_batch, require_opt_in=fleet.request.require_opt_in)
    with fleet.workers(len(due)) as mapper:
        results = chain.from_iterable(mapper(read, in_batches(due.items(), len(due))))
        for files in _in_parts(changed(results)):
            for name, frames in parts.items():
                frames.append(packed(raw.raw_table(name, files)))
    return parts


def _entry(fleet: Fleet, file: Extracted | Failed, old: Entry | None) -> Entry:
    was_user = old is not None and old.was_user
    entry = Entry("unreadable", file.fingerprint, was_user=was_user, read=True, opened=True)
    if isinstance(file, Failed):
        if not file.is_other_database or not fleet.path.is_dir():
            return replace(entry, read_error=file.cause)
        if was_user or file.user_key == fleet.options.user:
            return replace(entry, read_error=_EMPTIED if was_user else file.cause)
        return replace(entry, state="other_database")
    snapshot = file.snapshot
    entry.was_user, entry.consent = True, snapshot.consent
    entry.hold(file.fingerprint, snapshot.stored)
    if snapshot.opted_out:
        entry.state = "opted_out"
    else:
        entry.state, entry.digests = "user", " ".join(snapshot.digests.values())
        entry.changed_in = (
            old.changed_in if old and old.digests == entry.digests else fleet.manifest.latest.number
        )
    return entry


@lru_cache(maxsize=1_024)
def _choices(text: str, app_compat: bool | None) -> Choices:
    stored = Choices(*json.loads(text))
    return stored if app_compat is None else stored._replace(app_compat=app_compat)


def _in_parts(files: Iterable[Extracted]) -> Iterator[list[Extracted]]:
    """Bounded in users and bytes. There is always one, so that each table has its columns."""
    part: list[Extracted] = []
    size = 0
    for file in files:
        if len(part) >= _USERS_PER_PART or size >= _BYTES_PER_PART:
            yield part
            part, size = [], 0
        part.append(file)
        size += file.snapshot.size
    yield part
