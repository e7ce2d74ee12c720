"""The queries in the manual's page on the warehouse."""

import duckdb

from amicus import demo
from tests.helpers import NOW, User, refresh
from tests.manual import examples


def test_the_warehouse_queries_run_and_find_something(tmp_path, monkeypatch):
    demo.generate(tmp_path, 40, as_of=NOW)
    monkeypatch.chdir(refresh(tmp_path).warehouse.tables)
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with duckdb.connect(config=offline) as con:
        months, scholars, notes = (
            con.sql(query).fetchall() for query in examples("docs/warehouse.md", "sql")
        )
    counters = "SELECT total(query_count) FROM amicus_usage"
    queries = sum(User(path).sql(counters)[0][0] for path in tmp_path.glob("*.db"))
    assert sum(row[2] for row in months) == queries > 0
    assert scholars
    assert [row[0] for row in notes] == [False, True]
