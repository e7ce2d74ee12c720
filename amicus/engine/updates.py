"""From a batch's tables to what each of its files should hold."""

from collections import defaultdict
from collections.abc import Iterator

from amicus.engine import checks
from amicus.engine.tables import Tables
from amicus.profile.cache import reconcile
from amicus.profile.draft import Draft
from amicus.userfile.publish import Update
from amicus.userfile.request import Request
from amicus.userfile.stored import MONTH_COLUMNS, Month, Stored


def updates(tables: Tables, request: Request, *, profile_only: bool = False) -> Iterator[Update]:
    """One per user, whether or not anything differs. `profile_only` is as it was extracted."""
    checks.enforce(tables, request)
    drafts = _drafts(tables) if request.profile else {}
    months = _months(tables) if request.months else {}
    files = tables["user_files"].select(
        "user_key", "fingerprint", "digest", "profile_digest", "stored_json"
    )
    for key, fingerprint, digest, profile_digest, stored_json in files.iter_rows():
        before = after = Stored.from_json(stored_json)
        valid_until = None
        if request.profile:
            after, valid_until = reconcile(before, drafts[key], profile_digest, request)
        if request.months:
            after = after._replace(months=tuple(months[key]))
        force = request.force and request.profile
        yield Update(key, digest, fingerprint, profile_only, before, after, force, valid_until)


def _drafts(tables: Tables) -> dict[str, Draft]:
    rows = tables["profiles"].select("user_key", *Draft._fields).iter_rows()
    return {row[0]: Draft(*row[1:]) for row in rows}


def _months(tables: Tables) -> dict[str, list[Month]]:
    months = defaultdict(list)
    for row in tables["monthly_usage"].select("user_key", *MONTH_COLUMNS).iter_rows():
        months[row[0]].append(row[1:])
    return months
