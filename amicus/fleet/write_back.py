"""Publishing the stored results to the files that differ. One that changed meanwhile is redone."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

from amicus.engine import invariants
from amicus.engine.context import Mapper
from amicus.engine.in_memory import Tables
from amicus.engine.updates import KnownFile, updates
from amicus.errors import FileError
from amicus.fleet import changes, extraction, tables
from amicus.fleet.batches import Failed, Published, Stale, extract_batch, in_batches, publish_batch
from amicus.fleet.building import build
from amicus.fleet.manifest import Entry
from amicus.fleet.opening import Fleet
from amicus.fleet.scan import scan
from amicus.sqlite import on_disk
from amicus.userfile.publish import Update
from amicus.userfile.sources import SOURCES
from amicus.userfile.stored import Stored
from amicus.userfile.targets import TARGETS, Target

_REDOS = 2
_REDONE_TOGETHER = 500
_SOURCE_NAMES = [source.name for source in SOURCES]


def write_back(fleet: Fleet, targets: Collection[Target]) -> None:
    """The outcome for each file goes in its manifest entry. A dry run only foresees it."""
    manifest, is_complete = fleet.manifest, set(targets) == set(TARGETS)
    keys = prepare(fleet, targets)
    paths, stale = scan(fleet.path).files, list[str]()
    for key in keys if is_complete else ():
        manifest.entries[key].write_error, manifest.entries[key].deferred = None, False
    for chunk in tables.chunks(keys):
        due = [update for update in foreseen(fleet, targets, chunk) if update.writes_anything]
        with fleet.workers(0 if fleet.dry_run else len(due)) as mapper:
            stale += _publish(fleet, mapper, paths, due)
    for at in range(0, len(stale), _REDONE_TOGETHER):
        _redo(fleet, targets, paths, stale[at : at + _REDONE_TOGETHER])
    if is_complete and fleet.options.user is None:
        manifest.latest.completed_run = fleet.run
        manifest.latest.completed_content = changes.content_of(manifest.entries)
    manifest.save(fleet.warehouse)


def prepare(fleet: Fleet, targets: Collection[Target]) -> list[str]:
    """Build and check what the targets are made from. Returns the users to be written."""
    user, manifest = fleet.options.user, fleet.manifest
    if manifest.latest.run != fleet.run:  # An earlier run's data is never published.
        extraction.extract(fleet)
    checked = (table for found in invariants.guarding(targets) for table in found.tables)
    build(fleet, *(target.made_from for target in targets), *checked)
    keys = [
        key
        for key, entry in manifest.entries.items()
        if entry.state in ("user", "opted_out") and user in (None, key)
    ]
    for chunk in tables.chunks(keys):
        invariants.enforce(tables.StoredRows(fleet, chunk), fleet.request.rules, targets)
    if keys:
        fleet.date(manifest.entries[keys[0]].as_of)
    return keys


def foreseen(fleet: Fleet, targets: Collection[Target], keys: Sequence[str]) -> Iterator[Update]:
    """What each of these files holds and should hold. No file is opened."""
    files = (_known(key, fleet.manifest.entries[key]) for key in keys)
    return updates(files, tables.StoredRows(fleet, keys), fleet.request, targets)


def _known(key: str, entry: Entry) -> KnownFile:
    stored, opted_out = Stored.from_json(entry.stored_json), entry.state == "opted_out"
    digests = dict(zip(_SOURCE_NAMES, entry.digests.split(), strict=False))
    return KnownFile(
        key, stored, digests, entry.fingerprint, opted_out, entry.read, entry.is_checked
    )


def _publish(fleet: Fleet, mapper: Mapper, paths: dict[str, str], due: list[Update]) -> list[str]:
    """Returns the users whose files changed since they were read."""
    # A file that has gone since is named when it is opened.
    jobs = [(paths.get(u.user_key) or fleet.path_of_user(u.user_key), u) for u in due]
    batches = mapper(
        _foresee_batch if fleet.dry_run else publish_batch, in_batches(jobs, len(jobs))
    )
    by_user, stale = {update.user_key: update for update in due}, []
    for done, outcome in enumerate(chain.from_iterable(batches), start=1):
        fleet.listener.progress("Writing", done, len(due))
        update, entry = by_user[outcome.user_key], fleet.manifest.entries[outcome.user_key]
        entry.opened |= not fleet.dry_run
        entry.write_error = outcome.cause if isinstance(outcome, Failed) else None
        entry.deferred = isinstance(outcome, Stale)
        if isinstance(outcome, Stale):
            stale.append(update.user_key)
        elif isinstance(outcome, Published):
            entry.written = " ".join(update.targets)
            entry.hold(outcome.fingerprint, update.after)
            entry.is_checked = True
    return stale


def _redo(
    fleet: Fleet, targets: Collection[Target], paths: dict[str, str], stale: list[str]
) -> None:
    """In memory, so that little time passes between reading and writing.

    The next run reads them again for the warehouse, and takes up those that never held still.
    """
    keys = stale
    for _ in range(_REDOS):
        files = []
        for file in extract_batch(
            [(key, paths[key]) for key in keys], fleet.request.require_opt_in
        ):
            entry = fleet.manifest.entries[file.user_key]
            entry.deferred = False
            if isinstance(file, Failed):
                entry.write_error = file.cause
            else:
                files.append(file)
        built = Tables(files, fleet.request)
        invariants.enforce(built, fleet.request.rules, targets)
        due = updates(map(KnownFile.of, files), built, fleet.request, targets)
        keys = _publish(fleet, map, paths, [update for update in due if update.writes_anything])
        if not keys:
            break
    for key in stale:
        fleet.manifest.entries[key].fingerprint = None


def _foresee_batch(jobs: Iterable[tuple[str, Update]]) -> list[Published | Stale | Failed]:
    outcomes: list[Published | Stale | Failed] = []
    for path, update in jobs:
        try:
            cause = on_disk.check(path, may_create=False)
        except FileError as error:
            cause = error.cause
        outcomes.append(
            Failed(update.user_key, cause) if cause else Published(update.user_key, None)
        )
    return outcomes
