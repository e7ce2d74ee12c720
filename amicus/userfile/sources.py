"""What we take from the app's tables, with the type of each column.

Message text, note text and the titles of threads and custom plans are absent on purpose: they never
leave the file.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

UNREADABLE_ROWS = "raw_bad_rows"  # The raw table of rows that hold a value of the wrong type.


@dataclass(frozen=True)
class Column:
    """A row whose value has another type is left out, and reported."""

    name: str
    type: Literal["text", "integer"] = "text"
    nullable: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Source:
    """Some columns of a table in each user.db. They become the table `raw_TABLE`."""

    table: str
    columns: Sequence[Column]
    description: str = "One row per row of the table."
    key: Sequence[str] = ("rowid",)  # Names a bad row in reports.
    where: str = "1"
    query: str | None = None  # Read instead of the table itself.
    alias: str | None = None  # For a second source on one table.
    bad_row_reason: str | None = None  # Reported instead of the column that has the wrong type.

    @cached_property
    def name(self) -> str:
        return f"raw_{self.alias or self.table}".lower()

    @cached_property
    def relation(self) -> str:
        """The rows, as SQL to follow FROM."""
        return f"{f'({self.query})' if self.query else self.table} WHERE {self.where}"


def _annotations(table: str, noun: str) -> Source:
    return Source(
        table=table,
        description=f"One row per {noun}: where and when it was made.",
        columns=(Column("rowid", "integer"), Column("verse_ref"), Column("created_at")),
    )


# An event counts in the signals whatever its session, which only dates it.
_EVENTS = """
SELECT id, event_type, panel_type, scholar_id,
    iif(typeof(session_id) = 'integer', session_id, NULL) AS session_id
FROM study_session_events"""

# The app names three kinds of plan. Any other's title may be the person's own words, and so may its
# `source_id`. A title that should be there and is not becomes a number, so that it is reported.
_IS_NAMED_BY_THE_APP = "plan_type = 'journey' OR plan_type = 'book' OR plan_type = 'topical'"
_PLANS = f"""
SELECT id, plan_type, created_at, archived_at,
    iif({_IS_NAMED_BY_THE_APP}, source_id, NULL) AS source_id,
    iif({_IS_NAMED_BY_THE_APP}, ifnull(title, 0), NULL) AS title
FROM study_plans"""

# `ref_json` is `{"bookId":"romans","chapterNum":9}`. An item with any other still counts as a step.
_PLAN_ITEMS = """
SELECT plan_id, item_num, completed_at,
    iif(reference GLOB '*[^a-z0-9_/]*', NULL, reference) AS chapter_ref
FROM (
    SELECT plan_id, item_num, completed_at, iif(
        completed_at IS NULL AND json_valid(ref_json),
        json_extract(ref_json, '$.bookId') || '/' || json_extract(ref_json, '$.chapterNum'),
        NULL
    ) AS reference
    FROM study_plan_items
)"""

# The library and imports store any text as a `chapter_ref`, so only a book's id with its numbers is
# read: `romans/9`, `romans:9`. A value that is not text stays, so that it is reported.
_THREADS = """
SELECT thread_id, created_at, iif(
    typeof(chapter_ref) != 'text' OR (
        chapter_ref GLOB '*[a-z][/:][0-9]*'
        AND rtrim(chapter_ref, '0123456789/:-') NOT GLOB '*[^a-z0-9_]*'
    ),
    chapter_ref,
    NULL
) AS chapter_ref
FROM amicus_threads"""

# A cell that is not JSON gives one row without a scholar, so that it is reported.
_CITATIONS = """
SELECT message_id, json_extract(citation.value, '$.scholar_id') AS cited_scholar
FROM amicus_messages
LEFT JOIN json_each(iif(json_valid(citations_json), citations_json, NULL)) AS citation
WHERE role = 'assistant' AND citations_json != '' AND iif(
    citation.type = 'object',
    json_type(citation.value, '$.scholar_id') = 'text',
    NOT json_valid(citations_json)
)"""

SOURCES = (
    Source(
        table="reading_progress",
        description="One row per chapter that was read.",
        columns=(
            Column("book_id"),
            Column("chapter_num", "integer"),
            Column("completed_at"),
            Column("rowid", "integer"),
        ),
        key=("book_id", "chapter_num"),
        where="completed_at IS NOT NULL",
    ),
    Source(
        table="study_session_events",
        description="One row per study event, without the `panel_close` twin of each open.",
        columns=(
            Column("event_type"),
            Column("panel_type", nullable=True),
            Column("scholar_id", nullable=True),
            Column("session_id", "integer", nullable=True),
        ),
        key=("id",),
        query=_EVENTS,
        where="event_type IS NOT 'panel_close'",
    ),
    Source(
        table="study_sessions",
        alias="session_starts",  # `raw_study_sessions` is left to extensions.
        description="One row per study session: when it began.",
        columns=(Column("id", "integer"), Column("started_at")),
        key=("id",),
    ),
    Source(
        table="study_plans",
        description="One row per study plan. A custom plan has no title or `source_id` here.",
        columns=(
            Column("id"),
            Column("plan_type"),
            Column("source_id", nullable=True),
            Column("title", nullable=True),
            Column("created_at"),
            Column("archived_at", nullable=True),
        ),
        key=("id",),
        query=_PLANS,
    ),
    Source(
        table="study_plan_items",
        description="One row per item of a study plan, with its chapter while it is open.",
        columns=(
            Column("plan_id"),
            Column("item_num", "integer"),
            Column("completed_at", nullable=True),
            Column("chapter_ref", nullable=True),
        ),
        key=("plan_id", "item_num"),
        query=_PLAN_ITEMS,
    ),
    Source(
        table="study_depth",
        description="One row per first open of a section's panel.",
        columns=(Column("panel_type"),),
    ),
    _annotations("user_notes", "note"),
    _annotations("bookmarks", "bookmark"),
    _annotations("verse_highlights", "highlight"),
    Source(
        table="amicus_threads",
        description="One row per chat thread, without its title.",
        columns=(Column("thread_id"), Column("chapter_ref", nullable=True), Column("created_at")),
        key=("thread_id",),
        query=_THREADS,
    ),
    Source(
        table="amicus_messages",
        description="One row per chat message, without its text.",
        columns=(Column("message_id"), Column("role"), Column("created_at")),
        key=("message_id",),
    ),
    Source(
        table="amicus_messages",
        alias="amicus_citations",
        description="One row per citation of a scholar in an answer.",
        columns=(Column("message_id"), Column("cited_scholar")),
        key=("message_id",),
        query=_CITATIONS,
        bad_row_reason="its citations cannot be read",
    ),
    Source(
        table="amicus_usage",
        description="One row per UTC day that has a query counter.",
        columns=(Column("day"), Column("query_count", "integer")),
        key=("day",),
    ),
)
