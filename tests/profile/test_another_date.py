"""`--as-of` a date before some of a file's rows."""

import pytest

from tests.helpers import NOW, User, ago

WARNING = "This judges today's rows by that date, and is not what was sent then."


@pytest.mark.parametrize(
    "be_active",
    [
        lambda user, at: user.read("job", 2, at=at),
        lambda user, at: user.journey("Exile", at, None),
    ],
    ids=["a chapter", "a step"],
)
def test_a_profile_says_when_it_judges_later_rows_by_an_earlier_date(user, cli, be_active):
    be_active(user.read("job", 1), ago())
    for _ in ("a miss", "a hit"):
        shown = cli("profile", "show", user.path, "--as-of", ago(days=1), "--json")
        assert (WARNING in shown.err, shown.json["has_later_activity"]) == (True, True)
    assert shown.json["cache_hit"]
    assert cli("profile", "show", user.path, "--as-of", NOW).err == ""


def test_a_run_says_in_how_many_files_but_only_when_it_is_given_a_date(user, cli):
    User(user.path.with_name("quiet.db")).read("job", 1)
    user.read("job", 1, at="9000-01-01 00:00:00")
    dated = cli("run", user.path.parent, "--as-of", NOW, "--json")
    assert (f"in 1 file. {WARNING}" in dated.err, dated.json["active_after_as_of"]) == (True, 1)
    assert WARNING not in cli("run", user.path.parent).err
