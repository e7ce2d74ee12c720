import shutil
from itertools import count

import polars as pl
import pytest

from amicus import demo
from amicus.engine import duck
from amicus.engine.columns import require_declared
from tests.helpers import NOW, User, ago
from tests.queries.conftest import TABLES, studied, tables_of

BUILT = [name for name, table in TABLES.items() if table.inputs]
ONE_ROW_PER_USER = {"profile_signals", "profiles", "app_signals"}


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    full = (
        User(tmp_path_factory.mktemp("full") / "full.db").with_all_six_sections().read("tobit", 1)
    )
    full.read("job", 1, at="never").used("2026-12-01", 2)
    full.thread(ago(days=1), "user", "assistant", chapter_ref="job/1", cites=["calvin"])
    full.insert("bookmarks", {"verse_ref": "job 1:1", "created_at": ago(days=1)})
    full.insert("study_depth", {"chapter_id": "job_1", "section_id": "s1", "panel_type": "heb"})
    studied(full, ago(days=1), "calvin")
    return full


@pytest.fixture(scope="module")
def batches(full):
    return tables_of(), tables_of(User(full.path.with_name("empty.db"))), tables_of(full)


@pytest.fixture(scope="module")
def groupings(full, tmp_path_factory):
    """Eight users as one batch, and as a batch each. The two who are alike would tie in a rank."""
    twin = User(shutil.copyfile(full.path, full.path.with_name("twin.db")))
    users = [full, twin, *map(User, demo.generate(tmp_path_factory.mktemp("demo"), 6, as_of=NOW))]
    return tables_of(*users), [tables_of(user) for user in users]


@pytest.mark.parametrize("name", BUILT)
def test_a_table_has_the_same_rows_however_users_are_grouped(groupings, name):
    together, alone = groupings
    rows = together(name).sort("user_key", maintain_order=True).rows()
    assert rows == [row for table in alone for row in table(name).rows()] != []


@pytest.mark.parametrize("name", BUILT)
def test_empty_input_gives_the_same_columns_and_no_rows(batches, name):
    no_users, empty_user, full_user = (table(name) for table in batches)
    assert no_users.schema == empty_user.schema == full_user.schema
    assert (no_users.height, empty_user.height) == (0, name in ONE_ROW_PER_USER)
    require_declared(name, full_user.schema)
    assert full_user.height > 0
    assert full_user.columns[0] == "user_key"


@pytest.mark.parametrize("calls_before", [0, 1])
def test_a_ctrl_c_while_duckdb_reads_a_frame_stays_a_ctrl_c(calls_before):
    calls = count()

    class Interrupted(pl.DataFrame):
        def __arrow_c_stream__(self, requested_schema=None):
            if next(calls) >= calls_before:
                raise KeyboardInterrupt
            return super().__arrow_c_stream__(requested_schema)

    with pytest.raises(KeyboardInterrupt):
        duck.run("select n from numbers", {"numbers": Interrupted({"n": [1]})}, {})


def test_duckdb_cannot_fetch_extensions_or_touch_files():
    names = ("autoinstall_known_extensions", "autoload_known_extensions", "enable_external_access")
    query = "select " + ", ".join(f"current_setting('{name}')" for name in names)
    assert duck.cursor().sql(query).fetchall() == [(False, False, False)]
