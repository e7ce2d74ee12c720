"""Building users, running the pipeline without Dagster, and reading back what it stored."""

import json
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import amicus
from amicus import demo, home, times
from amicus.engine.columns import good_rows
from amicus.engine.tables import tables_of
from amicus.fleet import run
from amicus.fleet.progress import unwatched
from amicus.settings import RECORDED, load_settings
from amicus.warehouse.store import Warehouse

NOW = datetime(2026, 12, 20, 12, tzinfo=UTC)
_ids = count(1)


def ago(**delta):
    """A time before NOW, as the app writes it."""
    return times.to_app(NOW - timedelta(**delta))


class User:
    """A file in the app's schema. Each call writes as the app would, and closes the file again."""

    def __init__(self, path):
        self.path = Path(path)
        if not self.path.exists():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            demo.create_app_file(self.path)

    def sql(self, statement, *params):
        with closing(sqlite3.connect(self.path)) as con, con:
            con.execute("PRAGMA foreign_keys = ON")
            return con.execute(statement, params).fetchall()

    def insert(self, table, *rows):
        with closing(sqlite3.connect(self.path)) as con, con:
            for row in rows:
                marks = ", ".join("?" * len(row))
                statement = f"INSERT OR REPLACE INTO {table} ({', '.join(row)}) VALUES ({marks})"
                con.execute(statement, list(row.values()))
        return self

    def read(self, book, *chapters, at=None):
        at = at or ago(days=60)
        rows = ({"book_id": book, "chapter_num": n, "completed_at": at} for n in chapters)
        return self.insert("reading_progress", *rows)

    def opened(self, panel, times=1, *, scholar_id=None, event="panel_open"):
        row = {"session_id": 1, "panel_type": panel, "scholar_id": scholar_id, "timestamp_ms": 0}
        twins = [row | {"event_type": event}, row | {"event_type": "panel_close"}]
        return self.insert("study_session_events", *twins * times)

    def journey(self, title, *items, created=None, archived=None, plan_type="journey"):
        """Each item is the time of its completion, or None while it is open."""
        plan = {"id": f"p-{next(_ids)}", "plan_type": plan_type, "source_id": "s", "title": title}
        dates = {"created_at": created or ago(days=90), "archived_at": archived}
        self.insert("study_plans", plan | dates | {"default_mode": "deep"})
        item = {"plan_id": plan["id"], "kind": "session", "ref_json": "{}"}
        rows = (item | {"item_num": n, "completed_at": at} for n, at in enumerate(items))
        return self.insert("study_plan_items", *rows)

    def used(self, day, queries):
        return self.insert("amicus_usage", {"day": day, "query_count": queries})

    def thread(self, at, *roles, chapter_ref=None, cites=()):
        thread_id = f"t-{next(_ids)}"
        thread = {"thread_id": thread_id, "title": "PRIVATE title", "chapter_ref": chapter_ref}
        self.insert("amicus_threads", thread | {"created_at": at, "last_message_at": at})
        citations = json.dumps([{"chunk_id": "c", "scholar_id": name} for name in cites])
        message = {"thread_id": thread_id, "content": "PRIVATE text", "created_at": at}
        rows = (
            message
            | {"message_id": f"m-{next(_ids)}", "role": role}
            | {"citations_json": citations if role == "assistant" else None}
            for role in roles
        )
        return self.insert("amicus_messages", *rows)

    def prefers(self, key, value):
        return self.insert("user_preferences", {"key": key, "value": value})

    def with_all_six_sections(self):
        self.read("genesis", *range(1, 11)).read("romans", 1, 2, at=ago(days=2))
        self.read("romans", 3, at=ago(hours=3)).opened("calvin", 12).opened("sarna", 4)
        return self.journey("Abraham", ago(days=40)).journey("Covenant", ago(days=5), None)

    def profile(self, as_of=NOW, **options):
        with amicus.open(self.path) as db:
            return db.profile.generate(as_of=as_of, **options)

    def cached(self):
        """The cached row: prose, hash, JSON and time."""
        query = "SELECT profile_prose, raw_signals_hash, raw_signals_json, generated_at"
        return next(iter(self.sql(f"{query} FROM partner_profile_cache")), None)

    def months(self):
        if not self.sql("SELECT 1 FROM sqlite_master WHERE name = 'amicus_usage_monthly'"):
            return []
        return self.sql("SELECT * FROM amicus_usage_monthly ORDER BY month")

    def dump(self):
        with closing(sqlite3.connect(self.path)) as con:
            return list(con.iterdump())


def folder_for(source):
    """Where a source's warehouse is, or would be."""
    return home.sources() / home.source_id(Path(source).resolve())


class Run:
    """A source as a run left it. `report` is its `Summary`."""

    def __init__(self, source, warehouse=None):
        self.warehouse = Warehouse(home.sources() / warehouse if warehouse else folder_for(source))
        self.report = self.warehouse.summary()

    def table(self, name):
        return good_rows(self.warehouse.scan(name)).collect()


@contextmanager
def opened(source, as_of=NOW, **options):
    """What a run takes: the locked warehouse, the pipeline and the settings."""
    settings = load_settings(source=source, as_of=as_of, **{"reset": RECORDED} | options)
    with run.started(settings) as (warehouse, pipeline):
        yield warehouse, pipeline, settings


def refresh(source, as_of=NOW, progress=unwatched, **options):
    """A whole run but for the totals."""
    with opened(source, as_of, **options) as (warehouse, pipeline, settings):
        wanted = [*tables_of(pipeline), *(target.name for target in pipeline.targets)]
        run.refresh(warehouse, pipeline, settings, wanted, progress=progress)
    return Run(source, options.get("warehouse"))
