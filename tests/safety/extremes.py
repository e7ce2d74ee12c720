"""Extreme values, in each column that a run reads."""

import sqlite3
from contextlib import closing
from itertools import product

from amicus.userfile.sources import SOURCES
from tests.helpers import refresh
from tests.safety import files

EDGES = [
    "0001-01-01 00:00:00",
    "0001-01-01T00:00:00+23:59",
    "9999-12-31 23:59:59",
    "9999-12-31T23:59:59-23:59",
    "9999-12-31",
    "2026-12-20 23:59:60",
    "",
    "\0",
    "a\u2028b\n",
    "\U0001f600" * 2_000,
    '[{"scholar_id": "\\ud83d"}, 1, "x", {"scholar_id": {}}]',
    '{"scholar_id": "calvin"}',
    '{"bookId": "\\ud83d", "chapterNum": 1e999}',
    "[" * 3_000,
    2**53 - 1,
    -(2**63),
    2**63 - 1,
    float("inf"),
    b"\xff",
    None,
]
# Where a source's query gets a column that the table does not have.
MADE_FROM = {
    ("study_plan_items", "chapter_ref"): ("study_plan_items", "ref_json"),
    ("amicus_messages", "cited_scholar"): ("amicus_messages", "citations_json"),
}
_READ = {(s.table, c.name) for s in SOURCES for c in s.columns if c.name != "rowid"}
_ROWIDS = {("study_sessions", "id")}  # SQLite stores only integers there.
CELLS = sorted({MADE_FROM.get(cell, cell) for cell in _READ} - _ROWIDS)
CASES = list(product(CELLS, EDGES))


def run_on(folder, cases):
    """One file for each case. Gives the run's report, and whether a neighbour is as if alone."""
    reader = files.reader(folder / "alone.db").insert(
        "study_sessions", {"id": 1, "chapter_id": "c"}
    )
    alone, source = reader.path, folder / "source"
    neighbour = files.copy(alone, source / "neighbour.db")
    for number, ((table, column), value) in enumerate(cases):
        with closing(sqlite3.connect(files.copy(alone, source / f"{number}.db"))) as con, con:
            con.executescript("PRAGMA ignore_check_constraints = ON; PRAGMA synchronous = OFF")
            con.execute(f"UPDATE OR IGNORE {table} SET {column} = ?", (value,))
    refresh(alone)
    report = refresh(source, workers=1).report
    return report, files.contents(neighbour) == files.contents(alone)
