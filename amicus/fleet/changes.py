"""Whether a source's content has changed. Reads, and our own writes, do not count."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from amicus.fleet import manifest
from amicus.fleet.batches import Failed, extract_batch
from amicus.fleet.scan import scan
from amicus.fleet.workspace import Workspace
from amicus.sqlite.fingerprint import fingerprint

# With more files touched than this, a run is due in any case, and a look must stay quick.
_MOST_FILES_OPENED = 5_000


class Content(NamedTuple):
    """Digests of every file's source tables."""

    at_last_run: str
    now: str


def content(source: Path) -> Content:
    """Opens only the files that were touched since the last complete run."""
    known = manifest.load(Workspace(source).manifest)
    digests, touched = {}, {}
    for key, path in scan(source).files.items():
        found = fingerprint(path)
        if found and key in known and known[key].fingerprint == found:
            digests[key] = known[key].digest
        else:
            touched[key], digests[key] = path, f"touched {found}"
    if len(touched) <= _MOST_FILES_OPENED:
        digests |= {key: _digest_of(key, path) for key, path in touched.items()}
    return Content(
        _combined({key: entry.digest for key, entry in known.items()}), _combined(digests)
    )


def _digest_of(user_key: str, path: str) -> str:
    (file,) = extract_batch([(user_key, path)])
    if isinstance(file, Failed):
        return manifest.OTHER_DATABASE if file.is_other_database else manifest.UNREADABLE
    return file.snapshot.digest


def _combined(digests: Mapping[str, str]) -> str:
    users = sorted(item for item in digests.items() if item[1] != manifest.OTHER_DATABASE)
    return hashlib.sha256(repr(users).encode()).hexdigest()
