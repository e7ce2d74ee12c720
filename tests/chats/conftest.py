import io
import json
import sqlite3
from contextlib import closing

import pytest

import amicus


@pytest.fixture
def path(tmp_path):
    return tmp_path / "user.db"


@pytest.fixture
def db(path):
    with amicus.open(path, create=True) as database:
        yield database


@pytest.fixture
def app(db, path):
    """A second connection to the file, as the app would hold."""
    with closing(sqlite3.connect(path, isolation_level=None)) as con:
        con.execute("PRAGMA foreign_keys = ON")
        yield con


@pytest.fixture
def take(db):
    """Imports bytes, or the JSON of a value, as an upload."""

    def run(value, **options):
        data = value if isinstance(value, bytes) else json.dumps(value).encode()
        return db.sessions.import_file(io.BytesIO(data), name="upload", **options)

    return run


@pytest.fixture
def old_file(tmp_path):
    """A file from before the app had any Amicus table."""
    path = tmp_path / "old.db"
    with closing(sqlite3.connect(path)) as con:
        con.execute("CREATE TABLE reading_progress (book_id, chapter_num, completed_at)")
    return path
