"""What we take from the app's tables, with the type of each column.

Message text, note text and thread titles are absent on purpose: they never leave the file.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Column:
    name: str
    type: Literal["text", "integer"] = "text"
    nullable: bool = False


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    description: str
    table: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ("rowid",)  # Names a bad row in reports.
    where: str = "1"
    query: str | None = None  # Read instead of the table itself.


def _annotations(table: str, noun: str) -> Source:
    columns = (Column("rowid", "integer"), Column("verse_ref"), Column("created_at"))
    return Source(
        f"raw_{table}", f"One row per {noun}: where and when it was made.", table, columns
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
        "raw_reading_progress",
        "One row per chapter that was read.",
        "reading_progress",
        (
            Column("book_id"),
            Column("chapter_num", "integer"),
            Column("completed_at"),
            Column("rowid", "integer"),
        ),
        key=("book_id", "chapter_num"),
        where="completed_at IS NOT NULL",
    ),
    Source(
        "raw_study_session_events",
        "One row per study event, without the `panel_close` twin of each open.",
        "study_session_events",
        (
            Column("event_type"),
            Column("panel_type", nullable=True),
            Column("scholar_id", nullable=True),
        ),
        where="event_type IS NOT 'panel_close'",
    ),
    Source(
        "raw_study_plans",
        "One row per plan that is a journey. People word the titles of other plans themselves.",
        "study_plans",
        (Column("id"), Column("title"), Column("created_at"), Column("archived_at", nullable=True)),
        key=("id",),
        where="plan_type = 'journey'",
    ),
    Source(
        "raw_study_plan_items",
        "One row per item of a study plan.",
        "study_plan_items",
        (Column("plan_id"), Column("item_num", "integer"), Column("completed_at", nullable=True)),
        key=("plan_id", "item_num"),
    ),
    Source(
        "raw_study_depth",
        "One row per first open of a section's panel.",
        "study_depth",
        (Column("panel_type"),),
    ),
    _annotations("user_notes", "note"),
    _annotations("bookmarks", "bookmark"),
    _annotations("verse_highlights", "highlight"),
    Source(
        "raw_amicus_threads",
        "One row per chat thread, without its title.",
        "amicus_threads",
        (Column("thread_id"), Column("chapter_ref", nullable=True), Column("created_at")),
        key=("thread_id",),
    ),
    Source(
        "raw_amicus_messages",
        "One row per chat message, without its text.",
        "amicus_messages",
        (Column("message_id"), Column("role"), Column("created_at")),
        key=("message_id",),
    ),
    Source(
        "raw_amicus_citations",
        "One row per citation of a scholar in an answer.",
        "amicus_messages",
        (Column("message_id"), Column("cited_scholar")),
        key=("message_id",),
        query=_CITATIONS,
    ),
    Source(
        "raw_amicus_usage",
        "One row per UTC day that has a query counter.",
        "amicus_usage",
        (Column("day"), Column("query_count", "integer")),
        key=("day",),
    ),
)
