"""The page, in Chromium."""

import json
import re
from dataclasses import asdict, replace

import pytest

from amicus.report import page as report_page
from tests.helpers import ago
from tests.report.conftest import read, run

# Text that leaves its card, or lies over other text in the same chart.
_MISPLACED = """() => [...document.querySelectorAll(".chart")].flatMap(chart => {
    const card = chart.closest("article").getBoundingClientRect();
    const shown = [...chart.querySelectorAll("text")].filter(t => t.getAttribute("opacity") != "0");
    const boxes = shown.map(text => text.getBoundingClientRect());
    const meet = (a, b) => a !== b && Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
    return shown.filter((text, n) => boxes[n].left < card.left || boxes[n].right > card.right
        || boxes.some(other => meet(boxes[n], other))).map(text => text.textContent);
})"""


@pytest.fixture(scope="module")
def html(fleet):
    return report_page.render(fleet[1])


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page from a file. It may ask for nothing else, and the console must stay empty."""
    path, seen = tmp_path / "report.html", []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("request", lambda request: seen.append(request.url))
        page.on("console", lambda message: seen.append(message.text))

        def open_page(html, width=1100):
            path.write_text(html, encoding="utf-8")
            page.set_viewport_size({"width": width, "height": 800})
            page.goto(path.as_uri())
            assert not re.search(r"\b(NaN|None|null|undefined|nan)\b", page.inner_text("body"))
            return page

        yield open_page
    assert set(seen) == {path.as_uri()}


def headlines(page):
    return page.locator("h3").all_inner_texts()


def test_each_chart_has_a_headline_that_agrees_with_its_numbers(show, html, fleet):
    page, found = show(html), fleet[1]
    assert page.locator("h2").all_inner_texts() == ["Use", "Profiles", "Study", "Health", "Trend"]
    assert page.inner_text("time") == "20 December 2026, 12:00 UTC"
    assert page.locator("article:has(h3):has(details) svg").count() == 13
    october, november, december = found.months[-3:]
    near, at, past = (found.quotas[10][f"{name}_quota"] for name in ("near", "at", "past"))
    assert {
        f"{november['askers']} people asked Amicus in November,"
        f" up from {october['askers']} in October",
        f"The quota of 300 in November: {at} person at it, {near} near it and {past} past it",
        "Of 48 files, 1 failed and none were deferred",
        "2 rows were left out",
        "2 ids are unknown to the catalog",
        "Users rose from 40 to 48 since 12 December 2026",
    } <= set(headlines(page))

    askers = page.locator("article").first
    drawn = askers.locator(".mark-text.role-mark text").all_text_contents()
    assert drawn == [*(str(row["askers"]) for row in found.months[-12:]), "partial"]
    askers.get_by_text("Numbers").click()
    last_row = askers.locator("tr").last.inner_text().split()
    assert last_row == ["2026-12", str(december["askers"]), f"{december['queries']:,}", "yes"]


def test_it_holds_no_user_key_and_nothing_that_a_person_wrote(html, fleet):
    folder, found = fleet
    for text in (html, json.dumps(asdict(found), default=str)):
        assert not re.search(rf"private|user-0|\.db|covenant|{folder.name}", text, re.IGNORECASE)
    assert "<script" not in html


@pytest.mark.parametrize(("width", "media"), [(360, "screen"), (1100, "screen"), (688, "print")])
def test_it_fits_a_phone_a_desktop_and_a_sheet(show, html, width, media):
    page = show(html, width)
    page.emulate_media(media=media)
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate(_MISPLACED) == []
    scales = page.locator("svg").evaluate_all("all => all.map(svg => svg.getScreenCTM().a)")
    assert min(scales) > 0.78
    assert page.locator("nav").is_visible() == (media == "screen")


def test_a_million_users_and_years_of_runs_fit_a_phone(show, fleet):
    def grown(row):
        return {name: n * 21_001 if type(n) is int else n for name, n in row.items()}

    found = fleet[1]
    trend = [grown(found.trend[-1]) | {"run_day": ago(days=n)[:10]} for n in range(800, -1, -1)]
    large = {name: list(map(grown, getattr(found, name))) for name in ("months", "scholars")}
    found = replace(found, totals=grown(found.totals), trend=trend, **large)
    page = show(report_page.render(found), 360)
    assert "Users held at 1,008,048 since 13 December 2026" in headlines(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate(_MISPLACED) == []


def test_a_catalogs_names_stay_text(show, fleet):
    name = '<img src="x"> & </text></svg>'
    found = fleet[1]
    page = show(report_page.render(replace(found, books=[found.books[0] | {"book": name}])))
    assert page.locator("img").count() == 0
    assert page.inner_text("#study h3").startswith(f"{name} leads")


def test_one_user(show, user):
    user.with_all_six_sections().used("2026-12-01", 1)
    run(user.path, ago(days=1))
    run(user.path)
    page = show(report_page.render(read(user.path)), 360)
    assert "these totals can describe one of them" in page.inner_text(".notice")
    assert {
        "1 person asked Amicus so far in December",
        "Amicus took 1 query so far in December",
        "Nobody came near the quota of 300",
        "No new askers to follow yet",
        "Genesis leads among books, with 10 chapters",
        "No saved answer cites a scholar",
        "Users held at 1 since 19 December 2026",
    } <= set(headlines(page))
    assert page.evaluate(_MISPLACED) == []


def test_one_user_who_has_done_nothing(show, user):
    run(user.path)
    assert {
        "Nobody asked Amicus in the last 12 months",
        "No profile says more than its baseline",
        "Nobody has read a book of the catalog",
        "Nobody has opened a scholar of the catalog",
    } <= set(headlines(show(report_page.render(read(user.path)))))


def test_one_user_who_has_opted_out(show, user):
    run(user.with_all_six_sections().prefers("amicusEnabled", "0").path)
    page = show(report_page.render(read(user.path)))
    assert page.inner_text(".notice").startswith("Nobody has a profile")
    assert page.locator("h2").all_inner_texts() == ["Health", "Trend"]


def test_no_users(show, tmp_path):
    run(tmp_path)
    page = show(report_page.render(read(tmp_path)))
    assert page.inner_text(".notice") == "The last run found no user.db in this source."
    assert headlines(page) == ["A trend needs runs on two days"]
