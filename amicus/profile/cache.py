"""When the cached row is a hit, and our note that lets us know it without recomputing."""

import hashlib
import json
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from amicus import sql, times
from amicus.catalog import Catalog
from amicus.errors import InvalidInputError
from amicus.profile import rules
from amicus.profile.draft import Draft
from amicus.userfile.request import Request
from amicus.userfile.stored import CacheRow, Settings, Stored

_MAX_AGE = int(rules.MAX_AGE.total_seconds())


class Span(NamedTuple):
    """Epoch seconds: from `start`, and before `end`."""

    start: int
    end: int

    def covers(self, moment: datetime) -> bool:
        return self.start <= moment.timestamp() < self.end


def recipe(catalog: Catalog) -> str:
    """Changes with anything of ours that could change a result: catalog, queries or wording."""
    return f"{catalog.digest}:{_code_digest()}"


def noted_span(stored: Stored, inputs_digest: str, catalog: Catalog) -> Span | None:
    """When the stored row is right, if our note is about this very row and these inputs."""
    try:
        note = json.loads(stored.note or "null")
    except (ValueError, RecursionError):
        return None  # A garbled note vouches for nothing, and is replaced.
    match note:
        case {"digest": digest, "valid_from": int(start), "valid_until": int(end)} if (
            stored.row and digest == _digest(stored.row, stored.settings, inputs_digest, catalog)
        ):
            return Span(start, end)
    return None


def reconcile(
    stored: Stored, draft: Draft, inputs_digest: str, request: Request
) -> tuple[Stored, int]:
    """What the file should hold, and until which epoch second. A hit keeps its row as it is."""
    now = int(request.as_of.timestamp())
    content = (draft.profile_prose, draft.raw_signals_hash, draft.raw_signals_json)
    row = stored.row if stored.row and stored.row[:3] == content and not request.force else None
    born = _born(row)
    if not row or born is None or not 0 <= now - born <= _MAX_AGE:
        row, born = CacheRow(*content, times.to_iso(request.as_of)), now
    expiry = born + _MAX_AGE + 1
    end = expiry if draft.changes_at is None else min(expiry, draft.changes_at)

    wanted = stored._replace(row=row, settings=request.settings(stored.settings))
    noted = noted_span(wanted, inputs_digest, request.catalog)
    if not (noted and noted.covers(request.as_of)):
        digest = _digest(row, wanted.settings, inputs_digest, request.catalog)
        note = {"digest": digest, "valid_from": now, "valid_until": end}
        wanted = wanted._replace(note=json.dumps(note))
    return wanted, end


def _born(row: CacheRow | None) -> int | None:
    try:
        return int(times.parse(row.generated_at).timestamp()) if row else None
    except InvalidInputError:
        return None  # A row of unknown age is a miss.


def _digest(row: CacheRow, settings: Settings, inputs_digest: str, catalog: Catalog) -> str:
    made_from = json.dumps([inputs_digest, recipe(catalog), settings, row])
    return hashlib.sha256(made_from.encode()).hexdigest()


@cache
def _code_digest() -> str:
    # The files themselves, so that nobody has to remember to raise a version number.
    package = Path(__file__).parents[1]
    folders = [package / name for name in ("engine", "profile", "userfile")]
    files = [path for folder in folders for path in sorted(folder.glob("*.py"))]
    files += [package / "text.py", *sorted(sql.ROOT.rglob("*.sql"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
