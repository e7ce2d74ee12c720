"""The baseline script: `python -m benchmarks.plain_loop FOLDER --as-of TIME`.

It is what an operator would write instead: one process opens each file, aggregates in SQLite,
and writes if the result differs. The tests also use it as an oracle, so it must share no rule with
the pipeline: only the catalog, the wording and the encoder of canonical JSON.

It does not report bad rows. It leaves out those whose time or count SQLite cannot read, but SQLite
is more lenient than the pipeline (it takes 30 February), so they agree only on sound files.
"""

import argparse
import json
import sqlite3
import sys
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, cast

from amicus import catalog
from amicus.profile import prose
from amicus.profile.canonical import canonical, hash_of
from amicus.profile.sections import Facts
from amicus.profile.signals import ExtraSignals, Signals
from amicus.profile.words import Names

DAY = 86_400
MAX_AGE = timedelta(days=7)

CATALOG = catalog.bundled()
NAMES = Names(CATALOG)
GENRES = {book.book_id: book.genre for book in CATALOG.books.values()}
TRADITIONS = {scholar.scholar_id: scholar.tradition for scholar in CATALOG.scholars.values()}
STATUS = {"journey": "active", "book": "plan", "topical": "plan"}  # Of an unfinished plan.
SCHOLAR_IDS = {
    name: scholar.scholar_id
    for scholar in CATALOG.scholars.values()
    for name in (scholar.panel_key, scholar.scholar_id)
}


def seconds(column: str) -> str:
    """SQL for a time as epoch seconds, or NULL.

    SQLite rounds a fraction to milliseconds, which would carry .9996 into the next second, so a
    fraction is removed first.
    """
    return f"""unixepoch(CASE WHEN substr({column}, 20, 1) = '.'
        THEN substr({column}, 1, 19) || ltrim(substr({column}, 21), '0123456789')
        ELSE {column} END)"""


# Materialized, or the time would be parsed again wherever `visit` is named.
BOOKS = f"""
    WITH chapters AS MATERIALIZED (
        SELECT book_id, chapter_num, {seconds("completed_at")} AS visit FROM reading_progress
    )
    SELECT book_id, count(*),
        sum(visit BETWEEN :now - 30 * {DAY} AND :now + {DAY} - 1),
        sum(visit BETWEEN :now - 14 * {DAY} AND :now + {DAY} - 1),
        sum(visit >= :now + {DAY}), json_group_array(chapter_num)
    FROM chapters WHERE visit IS NOT NULL GROUP BY book_id
"""
RECENT_CHAPTERS = f"""
    SELECT book_id, chapter_num, datetime(visit, 'unixepoch') FROM (
        SELECT book_id, chapter_num, {seconds("completed_at")} AS visit FROM reading_progress
        ORDER BY visit DESC, book_id, chapter_num DESC LIMIT 10 + :ahead
    ) WHERE visit < :now + {DAY} ORDER BY visit DESC, book_id, chapter_num DESC
"""
# The app's own order, which its hash covers.
APPS_RECENT_CHAPTERS = f"""
    SELECT book_id, chapter_num, datetime(visit, 'unixepoch') FROM (
        SELECT book_id, chapter_num, {seconds("completed_at")} AS visit FROM reading_progress
        ORDER BY visit DESC, rowid LIMIT 10
    ) WHERE visit IS NOT NULL
"""
CONSENT = "SELECT 1 FROM user_preferences WHERE key = 'amicus_opt_in_accepted_at' AND value != ''"
OPENS = """
    SELECT scholar_id, panel_type, count(*) FROM study_session_events
    WHERE event_type IN ('panel_open', 'scholar_view') GROUP BY scholar_id, panel_type
"""
PLANS = f"""
    SELECT study_plans.id, plan_type, title, archived_at IS NOT NULL, {seconds("created_at")},
        count(*), count(completed_at), max({seconds("completed_at")})
    FROM study_plans JOIN study_plan_items ON plan_id = study_plans.id
    WHERE plan_type != 'custom' AND {seconds("created_at")} IS NOT NULL
        AND (completed_at IS NULL OR unixepoch(completed_at) IS NOT NULL)
    GROUP BY study_plans.id
"""
NEXT_CHAPTER = """
    SELECT json_extract(ref_json, '$.bookId'), json_extract(ref_json, '$.chapterNum'),
        iif(plan_type = 'book', source_id, NULL)
    FROM study_plan_items JOIN study_plans ON plan_id = study_plans.id
    WHERE plan_id = :plan_id AND completed_at IS NULL ORDER BY item_num LIMIT 1
"""
# Each table's part of a monthly row.
MONTHLY = (
    """
        SELECT strftime('%Y-%m', day),
            sum(query_count), sum(query_count > 0), max(query_count), 0, 0, 0
        FROM amicus_usage WHERE typeof(query_count) = 'integer' AND query_count >= 0 GROUP BY 1
    """,
    f"""
        SELECT strftime('%Y-%m', {seconds("created_at")}, 'unixepoch'),
            0, 0, 0, sum(role = 'user'), sum(role = 'assistant'), 0
        FROM amicus_messages GROUP BY 1
    """,
    f"""
        SELECT strftime('%Y-%m', {seconds("created_at")}, 'unixepoch'), 0, 0, 0, 0, 0, count(*)
        FROM amicus_threads GROUP BY 1
    """,
)

CREATE_CACHE = """
    CREATE TABLE IF NOT EXISTS partner_profile_cache (
        id INTEGER PRIMARY KEY CHECK (id = 1),
        profile_prose TEXT NOT NULL,
        raw_signals_hash TEXT NOT NULL,
        raw_signals_json TEXT NOT NULL DEFAULT '{}',
        generated_at TEXT NOT NULL DEFAULT (datetime('now'))
    )
"""
CREATE_MONTHLY = """
    CREATE TABLE IF NOT EXISTS amicus_usage_monthly (
        month TEXT PRIMARY KEY,
        query_count INTEGER NOT NULL,
        active_days INTEGER NOT NULL,
        peak_day_queries INTEGER NOT NULL,
        user_messages INTEGER NOT NULL,
        assistant_messages INTEGER NOT NULL,
        threads_started INTEGER NOT NULL
    ) WITHOUT ROWID
"""
NOT_SEEN_BY_THE_APP: dict[str, Any] = {
    "top_scholars_opened": [],
    "tradition_distribution": {},
    "completed_journeys": [],
    "active_journey": None,
}

Row = tuple[Any, ...]


def rows(con: sqlite3.Connection, query: str, **parameters: object) -> list[Row]:
    """A missing table is an empty one."""
    try:
        return con.execute(query, parameters).fetchall()
    except sqlite3.OperationalError as error:
        if str(error).startswith("no such table"):
            return []
        raise


def signals(con: sqlite3.Connection, as_of: datetime) -> dict[str, Any]:
    """The nine signals. `as_of` must be aware."""
    return figures(con, as_of)[0]


def figures(
    con: sqlite3.Connection, as_of: datetime
) -> tuple[dict[str, Any], ExtraSignals, dict[str, Any]]:
    """The nine signals, the rows that the prose needs beside them, and the app's two windows."""
    found = {**reading_signals(con, as_of), **scholar_signals(con), **journey_signals(con)}
    extra = {
        "baseline": found.pop("top_books"),
        "tradition": found.pop("tradition_counts"),
        "journeys": found.pop("under_way"),
    }
    return found, extra, found.pop("app_windows")


def reading_signals(con: sqlite3.Connection, as_of: datetime) -> dict[str, Any]:
    now = int(as_of.replace(microsecond=0).timestamp())
    counts = rows(con, BOOKS, now=now)
    books, ahead = [row[:4] for row in counts], sum(row[4] for row in counts)
    numbers = {row[0]: row[5] for row in counts}
    read = Counter({book: chapters for book, chapters, _, _ in books})
    return {
        "total_chapters_read": read.total(),
        "last_30_day_chapters": sum(in_30_days for _, _, in_30_days, _ in books),
        "genre_distribution": shares(grouped(read, GENRES)),
        "recent_chapters": visits(rows(con, RECENT_CHAPTERS, now=now, ahead=ahead)),
        "current_focus": focus({row[0]: row[3] for row in counts}),
        # The app's windows hide no later visit.
        "app_windows": {
            "last_30_day_chapters": sum(row[2] + row[4] for row in counts),
            "current_focus": focus({row[0]: row[3] + row[4] for row in counts}),
        },
        "top_books": [
            {"book_id": book, "chapters_read": chapters, "chapters": json.loads(numbers[book])}
            for book, chapters in ranked(read)[:3]
        ],
    }


def visits(found: list[Row]) -> list[dict[str, Any]]:
    return [{"book_id": book, "chapter_num": n, "last_visit": at} for book, n, at in found]


def focus(in_14_days: dict[str, int]) -> dict[str, Any] | None:
    for book_id, chapters in ranked(Counter({b: n for b, n in in_14_days.items() if n >= 3})):
        return {"book_id": book_id, "chapters_in_range": chapters, "days_in_range": 14}
    return None


def scholar_signals(con: sqlite3.Connection) -> dict[str, Any]:
    opens: Counter[str] = Counter()
    for scholar_id, panel_type, count in rows(con, OPENS):
        if scholar := SCHOLAR_IDS.get(scholar_id or panel_type) or scholar_id:
            opens[scholar] += count
    traditions = grouped(opens, TRADITIONS)
    return {
        "top_scholars_opened": [
            {"scholar_id": scholar, "open_count": count} for scholar, count in ranked(opens)[:5]
        ],
        "tradition_distribution": shares(traditions),
        "tradition_counts": [
            {"tradition": name, "opens": count} for name, count in ranked(traditions)
        ],
    }


def journey_signals(con: sqlite3.Connection) -> dict[str, Any]:
    completed: dict[str, int] = {}
    unfinished: dict[str, list[Row]] = {}
    for plan_id, kind, title, archived, created, steps, done, last_done in rows(con, PLANS):
        if done == steps:
            if kind == "journey":
                completed[title] = max(last_done, completed.get(title, last_done))
        elif not archived and kind in STATUS:
            activity = created if last_done is None else max(created, last_done)
            unfinished.setdefault(STATUS[kind], []).append((-activity, title, plan_id, steps, done))
    latest = {status: progress(con, status, min(plans)) for status, plans in unfinished.items()}
    return {
        "completed_journeys": sorted(completed, key=lambda title: (completed[title], title)),
        "active_journey": latest["active"]["title"] if "active" in latest else None,
        "under_way": list(latest.values()),
    }


def progress(con: sqlite3.Connection, status: str, plan: Row) -> dict[str, Any]:
    negated_activity, title, plan_id, steps, done = plan
    [(book_id, chapter, plans_book)] = rows(con, NEXT_CHAPTER, plan_id=plan_id)
    return {
        "status": status,
        "title": title,
        "steps": steps,
        "steps_done": done,
        "next_book_id": book_id if plans_book in (None, book_id) else None,
        "next_chapter_num": chapter,
        "last_activity_at": datetime.fromtimestamp(-negated_activity, UTC).isoformat(),
    }


def ranked(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def grouped(counts: Counter[str], groups: dict[str, str | None]) -> Counter[str]:
    """The counts by group, without those that have none."""
    totals: Counter[str] = Counter()
    for key, count in counts.items():
        if group := groups.get(key):
            totals[group] += count
    return totals


def shares(counts: Counter[str]) -> dict[str, float]:
    total = counts.total()
    return {key: count / total for key, count in counts.items()}


def monthly_rows(con: sqlite3.Connection) -> list[Row]:
    """The rows of `amicus_usage_monthly`, by month."""
    months: dict[str, list[list[int]]] = {}
    for query in MONTHLY:
        for month, *figures in rows(con, query):
            if month is not None:
                months.setdefault(month, []).append(figures)
    return [(month, *map(sum, zip(*months[month], strict=True))) for month in sorted(months)]


def profile_row(con: sqlite3.Connection, as_of: datetime) -> tuple[str, str, str]:
    """The prose, the hash and the JSON."""
    found, extra, app_windows = figures(con, as_of)
    hashed = stored = canonical(cast(Signals, found))
    if rows(con, CONSENT):  # The app sends a profile only if it has the app's own hash.
        recent = {"recent_chapters": visits(rows(con, APPS_RECENT_CHAPTERS))}
        hashed = canonical(cast(Signals, found | app_windows | recent | NOT_SEEN_BY_THE_APP))
    text = prose.compose(Facts(cast(Signals, found), NAMES, as_of, extra=extra)).text
    return text, hash_of(hashed), stored


def is_hit(con: sqlite3.Connection, profile: tuple[str, str, str], as_of: datetime) -> bool:
    stored = rows(
        con,
        "SELECT profile_prose, raw_signals_hash, raw_signals_json, unixepoch(generated_at)"
        " FROM partner_profile_cache WHERE id = 1",
    )
    if not stored or stored[0][:3] != profile or (generated := stored[0][3]) is None:
        return False
    return timedelta(0) <= as_of - datetime.fromtimestamp(generated, UTC) <= MAX_AGE


def refresh(path: Path, as_of: datetime) -> bool:
    """Bring one file up to date. Returns whether it was written."""
    as_of = as_of.astimezone(UTC).replace(microsecond=0)
    with closing(sqlite3.connect(path, isolation_level=None)) as con:
        # One transaction throughout: SQLite refuses the write if the app has committed since the
        # read, so a stale result is never stored.
        con.execute("BEGIN")
        profile, monthly = profile_row(con, as_of), monthly_rows(con)
        profile_differs = not is_hit(con, profile, as_of)
        monthly_differs = monthly != rows(con, "SELECT * FROM amicus_usage_monthly ORDER BY month")
        if not (profile_differs or monthly_differs):
            return False
        con.execute(CREATE_CACHE)
        con.execute(CREATE_MONTHLY)
        if profile_differs:
            con.execute(
                "INSERT OR REPLACE INTO partner_profile_cache"
                " (id, profile_prose, raw_signals_hash, raw_signals_json, generated_at)"
                " VALUES (1, ?, ?, ?, ?)",
                (*profile, f"{as_of:%Y-%m-%dT%H:%M:%S}.000Z"),
            )
        if monthly_differs:
            con.execute("DELETE FROM amicus_usage_monthly")
            con.executemany(
                "INSERT INTO amicus_usage_monthly VALUES (?, ?, ?, ?, ?, ?, ?)", monthly
            )
        con.execute("COMMIT")
        return True


def run(folder: Path, as_of: datetime) -> dict[str, Any]:
    """Refresh every file. The summary has the keys of `amicus run --json`."""
    paths = sorted(folder.rglob("*.db"))
    written, failed = 0, []
    for path in paths:
        try:
            written += refresh(path, as_of)
        except sqlite3.Error as error:
            failed.append({"path": str(path), "error": str(error)})
    unchanged = len(paths) - written - len(failed)
    return {"users": len(paths), "written": written, "unchanged": unchanged, "failed": failed}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--as-of", type=datetime.fromisoformat, required=True)
    args = parser.parse_args()
    if not args.folder.is_dir():
        parser.error(f"{args.folder} is not a folder")
    summary = run(args.folder, args.as_of.replace(tzinfo=args.as_of.tzinfo or UTC))
    print(json.dumps(summary))
    return 1 if summary["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
