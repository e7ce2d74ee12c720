import json
import sqlite3
from contextlib import closing
from itertools import product

import pytest

from amicus.sqlite.handle import open_to_read, using
from amicus.sqlite.schema import read_schema
from amicus.userfile.rows import read_rows
from amicus.userfile.sources import Column, Source
from amicus.userfile.stored import text_as_bytes

GOOD = {
    "text": ["", "a,b", ",", '",1', "null", ",null", "[1]", "12", "\\", "a, b", "é,n"],
    "integer": [0, -1, 10**15 - 1, 10**15, 2**53 - 1, 1 - 2**53],
}
NEVER_GOOD = [1.5, 2.0, -0.5, 1e300, float("inf"), 2**53, -(2**53), b"", b"7"]
NEVER_GOOD += [b"\x00", b"\x17a", b"\x131"]  # In SQLite's binary JSON: null, "a" and 1.


@pytest.mark.parametrize(("kind", "nullable"), list(product(GOOD, (False, True))))
def test_a_value_is_left_out_only_if_its_type_is_wrong_wherever_it_stands(tmp_path, kind, nullable):
    good, usual = GOOD[kind] + [None] * nullable, {"text": "word", "integer": 7}[kind]
    values = [*GOOD["text"], *GOOD["integer"], *NEVER_GOOD, None]
    tables = [
        (value, cells)
        for value in values
        for cells in ([value], [value, usual], [usual, value], [usual, value, usual])
    ]
    with closing(sqlite3.connect(tmp_path / "any.db")) as con, con:
        con.execute("BEGIN")
        for n, (_, cells) in enumerate(tables):
            con.execute(f"CREATE TABLE t{n} (place INTEGER PRIMARY KEY, cell) WITHOUT ROWID")
            con.executemany(f"INSERT INTO t{n} VALUES (?, ?)", enumerate(cells))

    with using(open_to_read(str(tmp_path / "any.db"), 1)) as handle, text_as_bytes(handle.con):
        schema = read_schema(handle.con)
        for n, (value, cells) in enumerate(tables):
            is_good = value in good
            # Good rows need no key, and these tables have no rowid to be the default one.
            key = ("rowid",) if is_good else ("place",)
            source = Source(table=f"t{n}", columns=[Column("cell", kind, nullable)], key=key)
            rows = read_rows(handle, [source], schema)
            kept = cells if is_good else [usual] * (len(cells) - 1)
            assert json.loads(rows.columns[source.name][0]) == kept, cells
            assert len(rows.bad_rows) == (not is_good), cells
