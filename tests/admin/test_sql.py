"""`amicus sql`."""

import shutil
import sys

import pytest

from amicus.cli import main
from tests.admin.conftest import assert_refused, snapshot
from tests.fleet.conftest import TABLES
from tests.helpers import NOW, User, ago
from tests.manual import examples

TITLE = "a\x1b[2J\x9b\u202eb\tc\nd [bold]'"


@pytest.fixture(scope="module")
def _ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sql")
    for n in range(5):
        User(folder / "users" / f"{n}.db").used("2026-11-03", 10).journey(TITLE, ago(days=1), None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AMICUS_HOME", str(folder / "home"))
        asked = ("--warehouse", "prod", "--no-history", "--as-of", str(NOW))
        assert main(["run", str(folder / "users"), *asked]) == 0
    return folder / "home"


@pytest.fixture
def home(_ran, tmp_path, monkeypatch):
    """Its name would be a pattern to DuckDB."""
    monkeypatch.setenv("AMICUS_HOME", str(folder := tmp_path / "it's [a] *home"))
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(_ran, folder)


@pytest.fixture
def sql(cli):
    return lambda *args: cli("sql", "--warehouse", "prod", *args)


def test_without_a_query_it_lists_every_table_with_its_columns(sql):
    found = sql("--json").json
    assert {row["table"] for row in found} == {*TABLES, "fleet_totals"}
    assert {"table": "usage_daily", "column": "day", "type": "DATE"} in found
    assert "usage_daily\nuser_key VARCHAR, day DATE, query_count BIGINT\n" in sql().out


def test_a_project_file_names_the_warehouse(cli, tmp_path):
    (tmp_path / "amicus.toml").write_text('source = "unmounted"\nwarehouse = "prod"')
    assert cli("sql", "--query", "select count(*) as n from profiles").out == "n\n5\n"


def test_json_has_a_plain_form_for_each_kind_of_value(sql):
    query = """
        select min(day) as a, $as_of as a, sum(query_count) as c, 1.50 as d, 0 / 0 as e,
            [{'on': min(day)}] as f, timestamptz '2026-01-01 12:00:00+02' as g, null as h
        from usage_daily; -- The end.
    """
    assert sql("--json", "--query", query).json == [
        {"a": "2026-11-03", "a_1": "2026-12-20T12:00:00.000Z", "c": 50, "d": 1.5, "e": None}
        | {"f": [{"on": "2026-11-03"}], "g": "2026-01-01T10:00:00.000Z", "h": None}
    ]
    assert sql("--json", "--query", "from profiles limit 0").json == []


def test_a_pivot_is_a_query(sql):
    query = "pivot (select month, query_count from user_months) on month using sum(query_count)"
    assert sql("--json", "--query", query).json == [{"2026-11": 50, "2026-12": 0}]


def test_the_manuals_query_lists_the_closed_months(sql):
    assert sql("--json", "--query", *examples("docs/report.md", "sql")).json == [
        {"month": "2026-11", "askers": 5, "queries": 50, "closed_on": "2026-12-20"}
    ]


@pytest.mark.parametrize("is_terminal", [False, True])
def test_peoples_text_cannot_drive_a_terminal_or_break_a_row(sql, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    query = "pivot (select distinct title, title as again from plan_status) on again"
    header, row = sql("--query", query).out.splitlines()
    escaped = r"a\x1b[2J\x9b\u202eb\tc\nd [bold]'"
    assert (escaped in header, escaped in row) == (True, True)
    assert sql("--json", "--query", query).json[0]["title"] == TITLE
    assert "\x1b" not in sql("--query", "select title::int from plan_status").err


def test_a_terminal_gets_the_first_rows_and_a_pipe_all(sql, monkeypatch):
    assert len(sql("--query", "from range(300)").out.splitlines()) == 301
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    outcome = sql("--query", "from range(300)")
    assert (len(outcome.out.splitlines()), "200 of 300 rows" in outcome.err) == (201, True)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("delete from profiles", "read-only"),
        ("copy (select 1) to 'TABLE'", "read-only"),
        ("select 1; copy profiles to 'out.csv'", "give one query"),
        ("install httpfs", "give one query"),
        ("", "give one query"),
        ("from read_parquet('TABLE')", "disabled"),
        ("select st_point(1, 2)", "spatial extension"),
        ("selec 1", "syntax error"),
        ("from profile", "does not exist"),
        ("select $month", "month"),
        ("select '\udcff'", "not valid UTF-8"),
    ],
)
def test_anything_but_a_query_on_the_tables_is_refused_and_changes_nothing(
    sql, home, tmp_path, query, cause
):
    table = str(home / "sources" / "prod" / "warehouse" / "profiles.parquet").replace("'", "''")
    before = snapshot(tmp_path)
    outcome = sql("--json", "--query", query.replace("TABLE", table))
    assert (outcome.code, outcome.err.count("\n")) == (1, 1)
    assert cause in outcome.json["error"]
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", ["profiles", "fleet_totals"])
def test_a_damaged_table_is_named_and_the_others_answer(sql, home, logged, name):
    (home / "sources" / "prod" / "warehouse" / f"{name}.parquet").write_bytes(b"PAR1")
    assert sql("--json", "--query", "select count(*) as n from usage_daily").json == [{"n": 5}]
    assert f"{name}.parquet is damaged" in logged()[0]
    assert sql("--query", f"from {name}").code == 1


def test_without_a_warehouse_it_says_to_run_first(cli, tmp_path):
    assert_refused(cli("sql", tmp_path, "--json"), 1, "run `amicus run` on it first")
    assert_refused(cli("sql", "--json"), 2, "PATH")
