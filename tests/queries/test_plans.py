import json
from datetime import datetime

import pytest

from tests.helpers import ago
from tests.queries.conftest import TABLES, tables_of

MAY, JUNE, JULY = (datetime.fromisoformat(f"2026-0{month}-01") for month in (5, 6, 7))


def test_each_plan_has_its_steps_its_next_step_and_its_last_activity(user, rows):
    user.journey("Skipping", str(JUNE), None, str(JULY), None, created=str(MAY))
    user.journey("Done", str(JULY), created=str(JUNE), archived=ago(), plan_type="book")
    user.journey("Empty", created=str(JULY), plan_type="topical")
    columns = ("title", "plan_type", "steps", "steps_done", "next_step", "is_archived")
    assert rows("plan_status", *columns) == [
        ("Skipping", "journey", 4, 2, 2, False),
        ("Done", "book", 1, 1, None, True),
        ("Empty", "topical", 0, 0, None, False),
    ]
    assert rows("plan_status", "started_at", "last_activity_at", "completed_at") == [
        (MAY, JULY, None),
        (JUNE, JULY, JULY),
        (JULY, JULY, None),
    ]


@pytest.mark.parametrize(
    ("reference", "chapter"),
    [
        ('{"bookId":"1_samuel","chapterNum":9}', ("1_samuel", 9)),
        ('{"bookId":"My own words","chapterNum":9}', (None, None)),
        ('{"bookId":"job","chapterNum":"nine"}', (None, None)),
        ('{"bookId":"","chapterNum":9}', (None, None)),
        ('{"bookId":', (None, None)),
        (b"\xff", (None, None)),
    ],
)
def test_the_next_step_has_a_chapter_only_if_its_item_names_one(user, rows, reference, chapter):
    user.journey("Kings", ago(days=1), None, None)
    user.sql("UPDATE study_plan_items SET ref_json = ?", '{"bookId":"ruth","chapterNum":1}')
    user.sql("UPDATE study_plan_items SET ref_json = ? WHERE item_num = 1", reference)
    assert rows("plan_status", "steps", "next_book_id", "next_chapter_num") == [(3, *chapter)]


@pytest.mark.parametrize("plan_type", ["custom", "a_kind_to_come"])
def test_a_custom_plans_title_is_in_no_prose_and_no_table(user, plan_type):
    user.with_all_six_sections().journey("SECRET grief", ago(days=1), None, plan_type=plan_type)
    user.sql("UPDATE study_plans SET source_id = title")
    user.sql("UPDATE study_plan_items SET ref_json = ?", json.dumps({"label": "SECRET grief"}))
    table = tables_of(user)
    assert [name for name in TABLES if "SECRET" in str(table(name).rows())] == []
    custom = table("plan_status").filter(plan_type=plan_type)
    assert custom["title", "source_id", "steps", "steps_done"].rows() == [(None, None, 2, 1)]


def test_the_plan_to_tell_of_is_the_latest_unfinished_unarchived_book_or_topical_one(user, rows):
    user.journey("Custom", None, created=ago(days=1), plan_type="custom")
    user.journey("Archived", None, created=ago(days=1), archived=ago(), plan_type="book")
    user.journey("Finished", ago(days=1), plan_type="book")
    user.journey("No steps", created=ago(days=1), plan_type="book")
    assert rows("journey_status", "status", "title") == []
    user.journey("Romans", ago(days=9), None, plan_type="book")
    assert rows("journey_status", "status", "title") == [("plan", "Romans")]
    user.journey("Prayer", None, created=ago(days=8), plan_type="topical").journey("Exile", None)
    assert rows("journey_status", "status", "title") == [("active", "Exile"), ("plan", "Prayer")]


@pytest.mark.parametrize(("book", "told"), [("romans", ("romans", 9)), ("job", (None, None))])
def test_a_book_plans_next_chapter_is_told_only_if_it_is_in_that_book(user, rows, book, told):
    user.journey("Romans", None, plan_type="book").sql(
        "UPDATE study_plans SET source_id = 'romans'"
    )
    reference = json.dumps({"bookId": book, "chapterNum": 9})
    user.sql("UPDATE study_plan_items SET ref_json = ?", reference)
    assert rows("journey_status", "next_book_id", "next_chapter_num") == [told]
