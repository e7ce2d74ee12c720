"""The page, in Chromium."""

import re
from dataclasses import replace

import pytest

from amicus.report import page as report_page
from tests.helpers import ago
from tests.report.conftest import read, run
from tests.report.frames import figures_of

pytestmark = pytest.mark.live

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
    assert page.locator("article:has(h3):has(details) svg").count() == 12
    november, december = found.months[-2:]
    assert {
        f"{december['askers']} people asked Amicus so far in December,"
        f" and {november['askers']} people in November",
        "Of 36 files, 1 failed and 0 were deferred",
        "2 rows were left out",
        "2 ids are unknown to the catalog",
        "Users rose from 25 to 36 since 12 December 2026",
    } <= set(headlines(page))

    askers = page.locator("article").first
    drawn = askers.locator(".mark-text.role-mark text").all_text_contents()
    assert drawn == [str(row["askers"] or "\N{EN DASH}") for row in found.months[:-13:-1]]
    askers.get_by_text("Numbers").click()
    first_row = askers.locator("tbody tr").first.inner_text().split()
    assert first_row == ["2026-12", str(december["askers"]), f"{december['queries']:,}", "yes"]


def test_the_top_says_how_many_people_were_active(show):
    asked = [(range(31), "2026-12-20", 1), ([56], "2026-11-20", 1)]
    read = [(range(10, 56), "job", 1, "2026-11-21"), ([57], "job", 1, "2026-11-20T23:59:59")]
    page = show(report_page.render(figures_of(60, asked=asked, read=read)))
    assert page.inner_text(".headline p") == "56 people were active in the last 30 days."
    assert page.locator(".figure").all_inner_texts()[:2] == ["56", "31"]


@pytest.mark.parametrize(
    ("each", "people", "split"), [(5, "10", ": 5 near it and 5 at it"), (1, "fewer than 5", "")]
)
def test_the_quotas_headline_is_about_this_month(show, each, people, split):
    a, b = range(each), range(each, 2 * each)
    november = [(a, "2026-11-05", 400), (b, "2026-11-05", 500)]
    december = [(a, "2026-12-05", 300), (b, "2026-12-05", 250)]
    page = show(report_page.render(figures_of(10, asked=november + december)))
    said = f"So far in December, {people} people are near, at or past the quota of 300{split}."
    assert said in page.inner_text(".headline")


def test_a_closed_month_is_given_beside_its_live_figure(show):
    found = figures_of(5, asked=[(range(5), "2026-11-05", 209)])
    found.months[-2] |= {"closed_askers": 8, "closed_queries": 4327, "closed_on": "2026-12-01"}
    text = show(report_page.render(found)).inner_text("#use")
    assert "4,327 queries in November" in text
    assert "closed on 1 December 2026 at 4,327, and the files now hold 1,045" in text


def test_on_a_phone_the_newest_month_shows_first(show, html):
    page = show(html, 360)
    for card in page.locator("#use article:has(svg)").all()[:3]:
        newest, older = (card.get_by_text(t).bounding_box() for t in ("Dec so far", "Nov 2026"))
        assert 0 < newest["x"] < 360 - newest["width"]
        assert newest["y"] < older["y"]


def test_the_colours_follow_the_system_in_text_and_charts(show, html):
    def lightness(selector, paint):
        colour = page.eval_on_selector(selector, f"one => getComputedStyle(one).{paint}")
        return sum(map(int, re.findall(r"\d+", colour))) / 3

    page = show(html)
    for scheme, sign in (("light", 1), ("dark", -1)):
        page.emulate_media(color_scheme=scheme)
        card = lightness("article", "backgroundColor")
        assert sign * (lightness("body", "backgroundColor") - 128) > 90
        for ink in (("h3", "color"), ("svg text", "fill"), ("#study .mark-rect path", "fill")):
            assert sign * (card - lightness(*ink)) > 120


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
    assert "Users held at 756,036 since 13 December 2026" in headlines(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate(_MISPLACED) == []


def test_a_catalogs_names_stay_text(show, fleet):
    name = '<img src="x"> & </text></svg>'
    found = fleet[1]
    page = show(report_page.render(replace(found, books=[found.books[0] | {"book": name}])))
    assert page.locator("img").count() == 0
    assert page.inner_text("#study h3").startswith(f"{name} leads")


def test_rising_scholars_and_a_journeys_long_title_fit_a_phone_and_stay_text(show):
    title = '<img src="x"> & ' + "Wilderness " * 9 + "End"
    opened = [(range(5), "calvin", 1, "2026-10"), (range(8), "calvin", 1, "2026-11")]
    journeys = [(range(6), title, 3, "2026-01-01", False)]
    page = show(report_page.render(figures_of(9, opened=opened, journeys=journeys)), 360)
    assert {
        "John Calvin is rising, opened by 8 people in November and by 5 people in October",
        f"{title} lost 6 of the 6 people who began it, half or more of them by step 3",
    } <= set(headlines(page))
    assert (page.locator("img").count(), page.evaluate(_MISPLACED)) == (0, [])
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_one_users_page_says_why_it_has_no_reading_or_asking(show, user):
    user.with_all_six_sections().used("2026-12-01", 1)
    run(user.path, ago(days=1))
    run(user.path)
    page = show(report_page.render(read(user.path)), 360)
    assert page.inner_text(".notice").startswith("Fewer than 5 people have a profile")
    assert page.locator("h2").all_inner_texts() == ["Health", "Trend"]
    assert "Users held at 1 since 19 December 2026" in headlines(page)
    assert page.evaluate(_MISPLACED) == []


def test_people_who_have_done_nothing_get_headlines_that_say_so(show):
    page = show(report_page.render(figures_of(5)))
    assert "Nobody is near the quota of 300 so far in December" in page.inner_text(".headline")
    assert {
        "Nobody has asked Amicus",
        "No book has 5 readers yet",
        "No scholar is rising",
        "No journey has 5 people who stopped",
        "No scholar has been opened by 5 people",
        "No scholar is cited in the saved answers of 5 people",
    } <= set(headlines(page))


def test_the_page_says_when_everyone_has_opted_out(show, user):
    run(user.with_all_six_sections().prefers("amicusEnabled", "0").path)
    page = show(report_page.render(read(user.path)))
    assert page.inner_text(".notice").startswith("Nobody has a profile")
    assert page.locator("h2").all_inner_texts() == ["Health", "Trend"]


def test_the_page_says_when_there_are_no_users(show, tmp_path):
    run(tmp_path)
    page = show(report_page.render(read(tmp_path)))
    assert page.inner_text(".notice") == "The last run found no user.db in this source."
    assert headlines(page) == ["A trend needs runs on two days"]
