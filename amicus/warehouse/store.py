"""One source's warehouse: its tables, with the manifest and what the last run did."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import polars as pl

from amicus import home
from amicus.warehouse import lock, older
from amicus.warehouse.manifest import Identity, Known, Manifest, Visit, Visits
from amicus.warehouse.summary import Summary
from amicus.warehouse.tables import MANIFEST, VISITS, StoredTables

# A name need not be UTF-8, and text in a table must, so `path` is bytes.
_MANIFEST_COLUMNS = pl.Schema(
    {"user_key": str, "status": str, "was_user": bool, "path": bytes, "inode": pl.UInt64}
    | {"created": str, "fingerprint": str, "digest": str, "size": int, "hides_sections": bool}
    | {"has_turned_off": bool, "changed_in": int, "outdated_in": int, "valid_until": int}
)
_VISIT_COLUMNS = pl.Schema(
    {"user_key": str, "was_read": bool, "was_opened": bool}
    | {"written": str, "outcome": str, "error": str, "note": str}
)
_UNREAD_USER = Known("unreadable", was_user=True)


class Warehouse(StoredTables):
    """Replace `manifest` and `visits` through `remember`, and never change them in place."""

    _is_manifest_stored = True

    @cached_property
    def manifest(self) -> Manifest:
        """If it is lost, only its users' keys are known."""
        if not self.has(MANIFEST):
            keys = self.scan("user_files").collect()["user_key"] if self.has("user_files") else ()
            return dict.fromkeys(keys, _UNREAD_USER)
        rows = self.scan(MANIFEST).collect()
        if rows.schema != _MANIFEST_COLUMNS:
            return {row["user_key"]: older.known_of(row) for row in rows.iter_rows(named=True)}
        return {
            key: Known(status, was_user, Identity(os.fsdecode(path), inode, created), *rest)
            for key, status, was_user, path, inode, created, *rest in rows.iter_rows()
        }

    @cached_property
    def visits(self) -> Visits:
        if self.has(VISITS):
            return {key: Visit(*rest) for key, *rest in self.scan(VISITS).collect().iter_rows()}
        return older.visits_of(self.scan(MANIFEST)) if self.has(MANIFEST) else {}

    def remember(self, manifest: Manifest, visits: Visits) -> None:
        """Replace the manifest and the visits. They are stored by the next commit."""
        is_same = self.is_current(MANIFEST) and (manifest, visits) == (self.manifest, self.visits)
        self.manifest, self.visits = manifest, visits
        self._is_manifest_stored &= is_same

    def summary(self) -> Summary:
        return Summary(self.manifest, self.visits, self.metadata.users_before)

    def users(self) -> Manifest:
        """Those who have rows here, in order."""
        return {key: file for key, file in self.manifest.items() if file.status == "user"}

    def forget(self, keys: Collection[str], *, to_try_again: Collection[str] = ()) -> bool:
        """Remove every trace of these keys, and say whether there was any.

        Those that are `to_try_again` stay in the manifest, as users whose files must be read.
        """
        is_damaged = self.path(MANIFEST).exists() and not self.has(MANIFEST)
        was_known = is_damaged or not self.manifest.keys().isdisjoint(keys)
        was_current = self.is_current(MANIFEST)
        had_rows = self.remove_rows(keys, but=(MANIFEST, VISITS))
        if not (had_rows or was_known):
            return False
        manifest = {
            key: _UNREAD_USER if key in to_try_again else file
            for key, file in self.manifest.items()
            if key not in keys or key in to_try_again
        }
        self.remember(manifest, {k: visit for k, visit in self.visits.items() if k not in keys})
        self._store_manifest(None if was_current else 0)
        return True

    def commit(self) -> None:
        if not self._is_manifest_stored:
            self._store_manifest()
        super().commit()

    def _store_manifest(self, built_at: int | None = None) -> None:
        files = (
            (key, status, was_user, os.fsencode(path), inode, created, *rest)
            for key, (status, was_user, (path, inode, created), *rest) in self.manifest.items()
        )
        visits = ((key, *visit) for key, visit in self.visits.items())
        self.store(MANIFEST, pl.LazyFrame(files, _MANIFEST_COLUMNS, orient="row"), built_at)
        self.store(VISITS, pl.LazyFrame(visits, _VISIT_COLUMNS, orient="row"), built_at)
        self._is_manifest_stored = True


@contextmanager
def locked(
    folder: Path, wait: float | None = None, *, dry_run: bool = False
) -> Iterator[Warehouse]:
    """Open a warehouse once other runs on it are done, and hold its lock."""
    with lock.claimed(folder, wait):
        yield Warehouse(folder, dry_run=dry_run)


def every_warehouse() -> Iterator[Warehouse]:
    return map(Warehouse, sorted({path.parent for path in home.sources().glob("*/*.parquet")}))
