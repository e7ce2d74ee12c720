"""What we take from the app's tables, with the type of each column.

Message text, note text and thread titles are absent on purpose: they never leave the file.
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

    @cached_property
    def name(self) -> str:
        return f"raw_{self.alias or self.table}".lower()


def _annotations(table: str, noun: str) -> Source:
    return Source(
        table=table,
        description=f"One row per {noun}: where and when it was made.",
        columns=(Column("rowid", "integer"), Column("verse_ref"), Column("created_at")),
    )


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
        ),
        where="event_type IS NOT 'panel_close'",
    ),
    Source(
        table="study_plans",
        description="One row per plan that is a journey. Other plans' titles are private.",
        columns=(
            Column("id"),
            Column("title"),
            Column("created_at"),
            Column("archived_at", nullable=True),
        ),
        key=("id",),
        where="plan_type = 'journey'",
    ),
    Source(
        table="study_plan_items",
        description="One row per item of a study plan.",
        columns=(
            Column("plan_id"),
            Column("item_num", "integer"),
            Column("completed_at", nullable=True),
        ),
        key=("plan_id", "item_num"),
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
    ),
    Source(
        table="amicus_usage",
        description="One row per UTC day that has a query counter.",
        columns=(Column("day"), Column("query_count", "integer")),
        key=("day",),
    ),
)
