"""The usage view."""

import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from amicus import times
from tests.helpers import refresh
from tests.web.parts import PHONE, add, button, titles


def count_queries(app, *days):
    app.executemany("INSERT INTO amicus_usage (day, query_count) VALUES (?, ?)", days)


@pytest.mark.live
def test_every_month_is_right_with_no_run_and_after_an_old_one(page, cli, app, path):
    page.goto("#usage")
    expect(page.get_by_text("No months to chart yet")).to_be_visible()
    count_queries(app, ("2025-12-20", 7), ("2026-03-01", 4), ("2026-03-20", 2))
    expect(page.get_by_role("region", name="Today")).to_contain_text("2 queries")
    expect(page.get_by_role("region", name="This month")).to_contain_text("6 queries")
    chart = page.get_by_role("figure", name="Queries by month").locator("text")
    expect(chart).to_have_text([*"00000000", "7", "0", "0", "6"])

    refresh(path, times.parse("2025-12-20T12:00:00Z"))
    app.execute("UPDATE amicus_usage SET query_count = 11 WHERE day = '2025-12-20'")
    expect(chart).to_have_text([*"00000000", "11", "0", "0", "6"])
    expect(page.locator("tbody tr").last).to_have_text("2025-12 11 1 11 0 0 0")
    (printed,) = (line for line in cli("usage", path).out.splitlines() if "Active days" in line)
    expect(page.locator("thead th")).to_have_text(re.split(r"\s{2,}", printed.strip()))


@pytest.mark.live
def test_the_chart_shows_the_twelve_months_up_to_now_whatever_the_rows_are(page, app):
    count_queries(app, ("0001-01-01", 3), ("2025-10-05", 5), ("2031-06-01", 9))
    page.goto("#usage")
    columns = page.get_by_role("figure", name="Queries by month").get_by_role("img")
    expect(columns).to_have_count(12)
    bars = [column.get_attribute("aria-label") for column in columns.all()]
    assert (bars[0], bars[-1]) == ("Apr 2025: 0", "Mar 2026: 0")
    assert [bar for bar in bars if not bar.endswith(": 0")] == ["Oct 2025: 5"]


@pytest.mark.live
@pytest.mark.parametrize("as_of", [None])
def test_a_message_added_on_the_page_is_counted_as_the_view_says(page):
    page.goto("#")
    button(page, "New Chat").click()
    add(page, "Why Job?")
    expect(titles(page)).to_have_text(["Why Job?"])
    page.get_by_role("link", name="Usage").click()
    expect(page.get_by_text("is stored as a question, but makes no query")).to_be_visible()

    def texts(selector):
        return page.locator(f"#usage {selector}").all_text_contents()

    meanings = dict(zip(texts("dt"), texts("dd"), strict=True))
    counts = dict(zip(texts("thead th")[1:], texts("td"), strict=True))
    assert list(meanings) == list(counts)
    assert (counts["Queries"], counts["Questions"]) == ("0", "1")
    assert "added on this page" in meanings["Questions"]


@pytest.mark.live
def test_on_a_phone_counts_of_four_digits_do_not_collide(page, app):
    count_queries(app, *((f"2025-{month:02}-01", 1488) for month in range(4, 13)))
    page.set_viewport_size(PHONE)
    page.goto("#usage")
    expect(page.locator(".columns text")).to_have_count(12)
    boxes = [label.bounding_box() for label in page.locator(".columns text").all()]
    assert all(left["x"] + left["width"] + 4 < right["x"] for left, right in pairwise(boxes))
    caption = page.locator("#usage figcaption").bounding_box()
    assert min(box["y"] for box in boxes) > caption["y"] + caption["height"]
