"""What one person did in the app, kept as the rows that the app would have written."""

import json
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from random import Random

from amicus.demo.conversations import Conversation
from amicus.demo.material import OTHER_PANELS, Chapter, Plan

# Times in this package are epoch seconds.
MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_COLUMNS = {
    "reading_progress": "book_id, chapter_num, completed_at",
    "analytics_events": "event_name, params_json, created_at",
    "study_sessions": "id, chapter_id, started_at, ended_at, duration_ms",
    "study_session_events": "session_id, event_type, panel_type, section_id, timestamp_ms",
    "study_depth": "chapter_id, section_id, panel_type, first_opened_at",
    "study_plans": "id, plan_type, source_id, title, default_mode, created_at, archived_at",
    "study_plan_items": "plan_id, item_num, kind, ref_json, completed_at",
    "user_notes": "id, verse_ref, note_text, created_at, updated_at",
    "notes_fts": "rowid, note_text",
    "bookmarks": "verse_ref, created_at",
    "verse_highlights": "verse_ref, color, created_at",
    "amicus_threads": "thread_id, title, chapter_ref, pinned, created_at, last_message_at",
    "amicus_messages": (
        "message_id, thread_id, role, content, citations_json, follow_ups_json, created_at"
    ),
    "amicus_usage": "day, query_count",
    "user_preferences": "key, value",
}


class History:
    """Each method is one thing that a person can do. None takes more than half an hour."""

    def __init__(self, rng: Random, joined: int) -> None:
        self._rng = rng
        self._joined = joined
        self._rows: defaultdict[str, list[tuple[object, ...]]] = defaultdict(list)
        self._latest_visits: dict[Chapter, str] = {}
        self._first_opens: dict[tuple[str, str, str], str] = {}
        self._highlights: dict[str, tuple[str, str]] = {}
        self.queries: Counter[str] = Counter()  # By day.

    def read(self, chapter: Chapter, at: int) -> None:
        visited = _text(at)
        self._latest_visits[chapter] = max(visited, self._latest_visits.get(chapter, visited))
        self._rows["analytics_events"].append(("chapter_open", _reference(chapter), visited))

    def study(self, chapter: Chapter, at: int, panels: Sequence[str]) -> None:
        """Read as a premium user, whose sessions are recorded."""
        self.read(chapter, at)
        sessions, events = self._rows["study_sessions"], self._rows["study_session_events"]
        session_id, chapter_id = len(sessions) + 1, f"{chapter.book_id}_{chapter.number}"
        section_id = f"{chapter_id}_s1"
        step_ms = 15_000 + self._rng.getrandbits(15)
        elapsed_ms = step_ms
        for panel in panels:
            if panel in OTHER_PANELS:
                self._first_opens.setdefault((chapter_id, section_id, panel), _text(at))
            for event_type in ("panel_open", "panel_close"):
                events.append((session_id, event_type, panel, section_id, elapsed_ms))
                elapsed_ms += step_ms
        ended = _text(at + elapsed_ms // 1000)
        sessions.append((session_id, chapter_id, _text(at), ended, elapsed_ms))

    def note(self, verse_ref: str, text: str, at: int) -> None:
        note_id = len(self._rows["user_notes"]) + 1
        self._rows["user_notes"].append((note_id, verse_ref, text, _text(at), _text(at)))
        self._rows["notes_fts"].append((note_id, text))

    def bookmark(self, verse_ref: str, at: int) -> None:
        self._rows["bookmarks"].append((verse_ref, _text(at)))

    def highlight(self, verse_ref: str, color: str, at: int) -> None:
        self._highlights[verse_ref] = (color, _text(at))

    def follow(
        self, plan: Plan, started: int, completions: Sequence[int], archived: int | None = None
    ) -> None:
        """`completions` are the times of the plan's first items. The rest stay open."""
        plan_id = self._new_id("p")
        archived_at = None if archived is None else _text(archived)
        self._rows["study_plans"].append(
            (plan_id, plan.kind, plan.source_id, plan.title, "deep", _text(started), archived_at)
        )
        for index, chapter in enumerate(plan.chapters):
            completed_at = _text(completions[index]) if index < len(completions) else None
            self._rows["study_plan_items"].append(
                (plan_id, index + 1, "session", _reference(chapter), completed_at)
            )

    def ask(self, at: int, queries: int = 1) -> None:
        """Queries count against the quota whether or not a thread keeps them."""
        self.queries[_text(at)[:10]] += queries

    def chat(
        self, conversation: Conversation, at: int, turns: int | None = None, pinned: bool = False
    ) -> None:
        """Have the conversation, or only its first `turns`."""
        thread_id, started = self._new_id("t"), _text(at)
        for index, turn in enumerate(conversation.turns[:turns]):
            if index:
                at += self._rng.randrange(MINUTE, 4 * MINUTE)
            self.ask(at)
            asked = (self._new_id("m"), thread_id, "user", turn.question, None, None, _text(at))
            at += self._rng.randrange(3, 12)
            reply = (turn.answer, _json(turn.citations), _json(turn.follow_ups), _text(at))
            answered = (self._new_id("m"), thread_id, "assistant", *reply)
            self._rows["amicus_messages"] += [asked, answered]
        self._rows["amicus_threads"].append(
            (thread_id, conversation.title, conversation.chapter_ref, pinned, started, _text(at))
        )

    def consent(self) -> None:
        accepted_at = _text(self._joined).replace(" ", "T") + ".000Z"
        self._rows["user_preferences"].append(("amicus_opt_in_accepted_at", accepted_at))

    def turn_amicus_off(self) -> None:
        self._rows["user_preferences"].append(("amicusEnabled", "0"))

    def write(self, con: sqlite3.Connection) -> None:
        tables: dict[str, Sequence[tuple[object, ...]]] = {
            **self._rows,
            "reading_progress": [(*chapter, at) for chapter, at in self._latest_visits.items()],
            "study_depth": [(*panel, at) for panel, at in self._first_opens.items()],
            "verse_highlights": [(ref, *details) for ref, details in self._highlights.items()],
            "amicus_usage": sorted(self.queries.items()),
        }
        con.execute("UPDATE _migrations SET applied_at = ?", (_text(self._joined),))
        for table, columns in _COLUMNS.items():
            if rows := tables.get(table):
                slots = ", ".join("?" * len(rows[0]))
                con.executemany(f"INSERT INTO {table} ({columns}) VALUES ({slots})", rows)

    def _new_id(self, prefix: str) -> str:
        return f"{prefix}-{self._rng.getrandbits(64):016x}"


def _text(at: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(at))


def _reference(chapter: Chapter) -> str:
    return f'{{"bookId":"{chapter.book_id}","chapterNum":{chapter.number}}}'


_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
