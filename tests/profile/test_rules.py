"""Rules from a file, and the optional sections."""

import pytest

import amicus
from tests.helpers import NOW, ago, refresh


@pytest.fixture
def rules(tmp_path):
    def written(text, encoding="utf-8"):
        (tmp_path / "rules.toml").write_text(text, encoding)
        return tmp_path / "rules.toml"

    return written


def under(user, rules):
    with amicus.open(user.path, rules=rules) as db:
        return db.profile.generate(as_of=NOW)


def marks(user, table, book, count):
    extra = {"user_notes": {"note_text": "PRIVATE"}, "verse_highlights": {"color": "red"}}
    return user.insert(
        table, *({"verse_ref": f"{book} 1:{n}"} | extra.get(table, {}) for n in range(count))
    )


def panels(user, **counts):
    rows = (
        {"chapter_id": "c", "section_id": n, "panel_type": kind}
        for kind in counts
        for n in range(counts[kind])
    )
    return user.insert("study_depth", *rows)


@pytest.mark.parametrize(
    ("text", "gone", "new"),
    [
        ("recent_days = 1", "3 read in the last 30 days", "1 read in the last day."),
        ("focus_days = 3", "in the last 14 days", "chapters in the last 3 days"),
        ("focus_chapters = 4", "Recently focused", "Engages deeply"),
        ("deep_opens = 4", "has also looked at", "has also returned to"),
        ("tradition_share = 0.75", "Shows interest", "Engages deeply"),
        ("max_tokens = 20", "That reading covers", "Studied 13 chapters total."),
    ],
)
@pytest.mark.slow
def test_a_rule_outdates_the_cache_and_never_moves_the_apps_hash(user, rules, text, gone, new):
    refresh(user.with_all_six_sections().path, app_compat=True)
    before = user.profile()

    after = under(user, rules(text))

    assert (before.cache_hit, after.cache_hit) == (True, False)
    assert gone in before.prose and gone not in after.prose and new in after.prose
    assert after.raw_signals_hash == before.raw_signals_hash
    assert not refresh(user.path, rules=rules(text)).report.written


def test_the_variable_and_the_flag_reach_explain(user, rules, cli, monkeypatch):
    path = rules("# As Notepad saves it.\r\ntradition_share = 0.335\r\n", "utf-8-sig")
    assert (
        "more than 33.5% of" in cli("profile", "show", user.path, "--explain", "--rules", path).out
    )
    assert "more than 30% of" in cli("profile", "show", user.path, "--explain").out
    monkeypatch.setenv("AMICUS_RULES", str(path))
    assert "more than 33.5% of" in cli("profile", "show", user.path, "--explain").out


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("focus_day = 3", "no rule 'focus_day'; did you mean focus_days"),
        ("[rules]\nfocus_day = 3", "no rule 'focus_day'"),
        ("tradition_share = 50", "tradition_share must be a number from 0 to 1, not 50"),
        ("tradition_share = nan", "tradition_share must be"),
        ("focus_days = true", "focus_days must be a whole number"),
        ("deep_opens = '10'", "deep_opens must be a whole number"),
        ("max_tokens = 5", "max_tokens must be a whole number from 20"),
        ("optional_sections = ['notes']", "optional_sections must be a list of some of"),
        ("monthly_quotas = [0]", "monthly_quotas must be"),
        ("tradition_share = 0,5", "not TOML: .*line 1"),
    ],
)
def test_a_wrong_rule_is_named_before_anything_runs(user, rules, cli, home, text, named):
    with pytest.raises(amicus.InvalidInputError, match=named):
        amicus.open(user.path, rules=rules(text))
    assert (cli("run", user.path, "--rules", rules(text)).code, home.exists()) == (1, False)


def test_optional_sections_are_off_until_the_person_or_the_rules_turn_them_on(user, rules):
    marks(
        marks(marks(user, "user_notes", "job", 100), "bookmarks", "job", 20),
        "verse_highlights",
        "1_samuel",
        7,
    )
    off = panels(user.read("job", 1), heb=6, hist=4).profile()
    assert (off.is_thin, off.extra_signals) == (True, {})
    both = rules("optional_sections = ['approach', 'annotations']")

    on = under(user, both)

    assert on.prose.endswith(
        "Marks passages most in Job, with 120 notes, bookmarks and highlights in all,"
        " and has also marked 1 Samuel (7 times). Often opens original-language notes,"
        " which make up 60% of the study panels opened."
    )
    assert (on.is_thin, on.raw_signals_hash) == (False, off.raw_signals_hash)
    assert on.extra_signals["annotations"][0] == {"book_id": "job", "marks": 120}
    assert under(user, both).extra_signals == on.extra_signals
    with amicus.open(user.path, rules=both) as db:
        assert "2026. Often opens" in db.profile.hide("annotations", NOW).prose
    with amicus.open(user.path) as db:
        assert db.profile.unhide("annotations", NOW).prose.endswith("1 Samuel (7 times).")
        last = db.profile.explain(NOW, all_sections=True)[-1]
        assert (last.status, last.hidden, last.sentence[:11]) == ("off", True, "Often opens")
    assert not refresh(user.path).report.written
    assert "121 notes" in user.insert("bookmarks", {"verse_ref": "job 2"}).profile().prose


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda user: marks(user, "bookmarks", "job", 4), "New to"),
        (
            lambda user: marks(marks(user, "bookmarks", "job", 5), "user_notes", "acts", 5),
            "Marks passages most in Acts",
        ),
        (lambda user: panels(user, cross=9), "New to"),
        (lambda user: panels(user, cross=5, heb=5), "New to"),
        (lambda user: panels(user, other=6, heb=4), "New to"),
        (lambda user: panels(user, cross=6, other=4), "Often opens cross-reference notes"),
        (lambda user: panels(user, hist=10), "Often opens historical-context notes"),
    ],
)
def test_each_optional_threshold_from_both_sides(user, rules, make, said):
    both = rules("optional_sections = ['annotations', 'approach']")
    assert said in under(make(user.read("job", 1)), both).prose


def test_a_note_costs_no_recomputation_while_its_section_is_off(user, monkeypatch):
    user.read("job", 1, at=ago(days=2)).profile()
    monkeypatch.delattr("amicus.store.reader.call")
    assert marks(user, "user_notes", "job", 6).profile().cache_hit
