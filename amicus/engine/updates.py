"""The work for one person that needs no engine: their draft, and what their file should hold."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

import orjson
from more_itertools import chunked

from amicus import times
from amicus.engine.pipeline import Mapper, Pipeline
from amicus.errors import AmicusError, ExtensionError
from amicus.profile import cache
from amicus.profile.draft import Draft, draft_of, facts_of
from amicus.settings import Settings
from amicus.userfile.extract import FileState
from amicus.userfile.publish import Update
from amicus.userfile.stored import Choices, Stored
from amicus.userfile.targets import PROFILE

# By target: one person's rows of the table that it is made from, without their `user_key`.
Results = dict[str, list[tuple[Any, ...]]]

DRAFTS_PER_BATCH = 125
_ANOTHER_TIME = timedelta(days=1)
_FOR_EVER = 2**62


class _Attempt(NamedTuple):
    drafts: list[Draft]
    causes: dict[str, str]  # By `user_key`, for those who have no draft.


def drafts(
    pipeline: Pipeline, as_of: datetime, rows: Sequence[str], mapper: Mapper = map
) -> list[Draft]:
    """Word the rows of `amicus.engine.profiles.signal_rows`, or name all for whom that fails."""
    worded: list[Draft] = []
    causes: dict[str, str] = {}
    for batch in mapper(partial(_attempt, pipeline, as_of), chunked(rows, DRAFTS_PER_BATCH)):
        worded += batch.drafts
        causes |= batch.causes
    if causes:
        raise ExtensionError(causes)
    return worded


def _attempt(pipeline: Pipeline, as_of: datetime, rows: Sequence[str]) -> _Attempt:
    sections, catalog, rules = pipeline.sections, pipeline.catalog, pipeline.rules
    attempt = _Attempt([], {})
    for row in map(orjson.loads, rows):
        facts, choices = facts_of(row, sections, catalog, rules, as_of)
        try:
            attempt.drafts.append(draft_of(row, facts, choices, sections))
        except AmicusError as error:  # It names the section, and quotes nobody.
            attempt.causes[row["user_key"]] = str(error)
    return attempt


def update_for(
    state: FileState,
    results: Results,
    pipeline: Pipeline,
    settings: Settings,
    as_of: datetime,
    restamp: bool = True,
) -> Update:
    """Decide what a file should hold. A target for which no result is given stays as it is.

    An old stamp only costs the next call some work. Without `restamp`, it is no reason to write.
    """
    rows_by_target = {name: list(map(list, rows)) for name, rows in results.items()}
    draft = next((Draft(*row) for row in rows_by_target.pop(PROFILE.name, ())), None)
    before = state.stored
    force = settings.force and draft is not None
    if state.opted_out:
        after = Stored(None, None, before.choices, {})
    else:
        kept = {name: rows for name, rows in (before.rows | rows_by_target).items() if rows}
        after = Stored(before.row, before.cache_stamp, before.choices, kept)
    valid_until = _FOR_EVER if state.opted_out else 0
    if draft:
        row = cache.row_for(None if force else before.row, draft, as_of)
        after = after._replace(row=row)
        valid_until = cache.valid_until(row, draft.changes_at)
        if settings.app_compat is not None:
            choices = before.choices or Choices()
            after = after._replace(choices=choices._replace(app_compat=settings.app_compat))
        if restamp or force or after != before:
            after = cache.stamped(state._replace(stored=after), draft, pipeline.version, as_of)
    is_look = bool(settings.as_of) and is_another_time(as_of, before)
    return Update(state, after, force, is_look, pipeline.sources, pipeline.row_targets, valid_until)


def is_another_time(as_of: datetime, stored: Stored) -> bool:
    """Whether `as_of` is more than a day ahead of the clock, or before the stored row."""
    born = stored.row.born() if stored.row else None
    is_past = born is not None and as_of.timestamp() < born - _ANOTHER_TIME.total_seconds()
    return is_past or as_of - times.resolve(None) > _ANOTHER_TIME
