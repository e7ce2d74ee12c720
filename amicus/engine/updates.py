"""From tables to what each file should hold."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import NamedTuple, Self

from amicus.engine.context import Frames
from amicus.engine.profiles import inputs_for
from amicus.engine.steps import upstream
from amicus.profile.cache import row_for, stamped
from amicus.profile.draft import Draft
from amicus.profile.request import Request
from amicus.profile.rules import Rules
from amicus.userfile.extract import Extracted
from amicus.userfile.publish import Update
from amicus.userfile.sources import SOURCES
from amicus.userfile.stored import Choices, Rows, Stored
from amicus.userfile.targets import COPIES, PROFILE, Target


class KnownFile(NamedTuple):
    """A file as we last read it, or left it."""

    user_key: str
    stored: Stored
    digests: dict[str, str]
    fingerprint: str | None
    opted_out: bool
    just_read: bool = True
    is_checked: bool = False

    @classmethod
    def of(cls, file: Extracted) -> Self:
        key, snapshot, fingerprint = file
        return cls(key, snapshot.stored, snapshot.digests, fingerprint, snapshot.opted_out)


@cache
def sources_of(*tables: str) -> tuple[str, ...]:
    needed = frozenset[str]().union(*map(upstream, tables))
    return tuple(source.name for source in SOURCES if source.name in needed)


def profile_sources(choices: Choices, rules: Rules) -> tuple[str, ...]:
    return sources_of("profile_signals", *inputs_for(choices, rules))


def updates(
    files: Iterable[KnownFile],
    tables: Frames,
    request: Request,
    targets: Collection[Target],
    *,
    with_copies: bool = True,
) -> Iterator[Update]:
    """One per file, whether or not anything differs. `with_copies` is as it was extracted."""
    drafts = _drafts(tables) if PROFILE in targets else None
    copies = {target.name: _rows(tables, target) for target in COPIES if target in targets}
    for file in files:
        key, before = file.user_key, file.stored
        if file.opted_out:
            after = Stored(None, None, before.choices, {})
        else:
            wanted = before.copies | {name: rows.get(key, []) for name, rows in copies.items()}
            kept = {name: rows for name, rows in wanted.items() if rows}
            after = Stored(before.row, before.cache_stamp, before.choices, kept)
            if drafts is not None:
                after = _with_profile(after, file, drafts[key], request)
        force = request.force and drafts is not None and not file.opted_out
        source = file.fingerprint, file.digests, file.opted_out, request.require_opt_in, with_copies
        yield Update(key, before, after, force, *source, file.is_checked)


def _with_profile(stored: Stored, file: KnownFile, draft: Draft, request: Request) -> Stored:
    choices, row = request.choices(stored.choices), row_for(stored.row, draft, request)
    stored = Stored(row, stored.cache_stamp, choices, stored.copies)
    # An old stamp only costs the next call a computation. That is no reason to open a file.
    if file.just_read or request.force or stored != file.stored:
        digests = {name: file.digests[name] for name in profile_sources(choices, request.rules)}
        return stamped(stored, draft, digests, request)
    return stored


def _drafts(tables: Frames) -> dict[str, Draft]:
    keys, *columns = (tables["profiles"][name].to_list() for name in ("user_key", *Draft._fields))
    return dict(zip(keys, map(Draft, *columns), strict=True))


def _rows(tables: Frames, target: Target) -> dict[str, Rows]:
    by_user = defaultdict(list)
    for key, *row in tables[target.made_from].select("user_key", *target.columns).iter_rows():
        by_user[key].append(row)
    return by_user
