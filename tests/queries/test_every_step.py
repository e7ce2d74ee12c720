import pytest

from amicus.engine import duck
from amicus.engine.steps import STEPS
from tests.helpers import User, ago
from tests.queries.conftest import tables_of

ONE_ROW_PER_USER = {"profile_signals", "profiles", "app_signals"}


@pytest.fixture(scope="module")
def batches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("steps")
    full = User(folder / "full.db").with_all_six_sections().read("tobit", 1)
    full.read("job", 1, at="never").used("2026-12-01", 2)
    full.thread(ago(days=1), "user", "assistant", chapter_ref="job/1", cites=["calvin"])
    full.insert("bookmarks", {"verse_ref": "job 1:1", "created_at": ago(days=1)})
    full.insert("study_depth", {"chapter_id": "job_1", "section_id": "s1", "panel_type": "heb"})
    return tables_of(), tables_of(User(folder / "empty.db")), tables_of(full)


@pytest.mark.parametrize("name", [name for name, step in STEPS.items() if step.inputs])
def test_empty_input_gives_the_same_columns_and_no_rows(batches, name):
    no_users, empty_user, full_user = (tables[name] for tables in batches)
    assert no_users.schema == empty_user.schema == full_user.schema
    assert (no_users.height, empty_user.height) == (0, name in ONE_ROW_PER_USER)
    assert full_user.height > 0
    assert full_user.columns[0] == "user_key"


def test_duckdb_cannot_fetch_extensions_or_touch_files():
    names = ("autoinstall_known_extensions", "autoload_known_extensions", "enable_external_access")
    query = "select " + ", ".join(f"current_setting('{name}')" for name in names)
    assert duck.cursor().sql(query).fetchall() == [(False, False, False)]
