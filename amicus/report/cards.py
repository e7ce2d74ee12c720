"""What the page says: a card for each finding, under a headline that is worded from its numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from operator import itemgetter

from amicus.profile.words import listed, percent
from amicus.report import charts
from amicus.report.figures import MONTHS_SHOWN, Figures, Row

_LEADERS = 10
_PAIRS = 8
_DAYS_SHOWN = 366


@dataclass(frozen=True)
class Card:
    query: str  # In sql/report/.
    headline: str
    caption: str = ""
    svg: str = ""
    rows: Sequence[Row] = ()  # The numbers: folded away under a chart, and shown without one.


def parts(figures: Figures) -> dict[str, list[Card]]:
    """The page's parts, by title. A part with nothing to say is left out."""
    has_profiles = figures.totals["profiles"] > 0
    found = {
        "Use": _use(figures) if has_profiles else (),
        "Profiles": [_sections(figures), _tokens(figures)] if has_profiles else (),
        "Study": [*_reading(figures), *_scholars(figures.scholars)] if has_profiles else (),
        "Health": _health(figures) if figures.totals["users"] else (),
        "Trend": _trend(figures.trend),
    }
    return {title: list(cards) for title, cards in found.items() if cards}


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def share(part: int, whole: int) -> str:
    return percent(part / whole) if part else "0%"


def day_name(day: date) -> str:
    return f"{day.day} {day:%B} {day.year}"


def _people(number: int) -> str:
    return counted(number, "person", "people")


def _number(number: int) -> str:
    return f"{number:,}" if number else "none"


def _month(month: str, spelling: str = "%B") -> str:
    return date.fromisoformat(f"{month}-01").strftime(spelling)


def _use(figures: Figures) -> Iterator[Card]:
    shown = figures.months[-MONTHS_SHOWN:]
    if not any(row["askers"] for row in shown):
        earlier = figures.months[:-MONTHS_SHOWN]
        yield Card("months", f"Nobody asked Amicus in the last {MONTHS_SHOWN} months", rows=earlier)
        return
    *_, before, last, running = shown
    for field, words, caption in (
        ("askers", "{} asked Amicus", "People who made at least one query"),
        ("queries", "Amicus took {}", "Queries counted against the quota"),
    ):
        amount = _people if field == "askers" else lambda n: counted(n, "query", "queries")
        if last[field] or not running[field]:
            when = f"in {_month(last['month'])}, {_against(last[field], before[field])}"
            headline = f"{words.format(amount(last[field]))} {when} {_month(before['month'])}"
        else:
            headline = (
                f"{words.format(amount(running[field]))} so far in {_month(running['month'])}"
            )
        caption += f", by UTC month. {_month(running['month'])} is partial."
        yield Card("months", headline, caption, charts.monthly(shown, field), figures.months)
    for quota, rows in groupby(figures.quotas, itemgetter("quota")):
        yield _quota(quota, list(rows))
    yield _retention(figures.retention)


def _against(now: int, before: int) -> str:
    if now == before:
        return "the same as in"
    return f"{'up' if now > before else 'down'} from {before:,} in"


def _quota(quota: int, rows: list[Row]) -> Card:
    series = {
        "at_quota": ("At it", charts.RED),
        "near_quota": ("Near it: 80% or more", charts.OCHRE),
        "past_quota": ("Past it", charts.GREY),
    }
    if not any(row[field] for row in rows for field in series):
        headline = f"Nobody came near the quota of {quota:,}"
        return Card(
            "quotas", headline, f"Near is 80% of it, in any of the last {len(rows)} months."
        )
    *_, last, running = rows
    # The running month leads only once it has overtaken the last whole one.
    row = max(last, running, key=lambda row: sum(row[field] for field in series))
    when = f"{'so far in' if row['is_partial'] else 'in'} {_month(row['month'])}"
    at = _people(row["at_quota"]) if row["at_quota"] else "nobody"
    clauses = [f"{at} at it", f"{_number(row['near_quota'])} near it"]
    clauses += [f"{row['past_quota']:,} past it"] if row["past_quota"] else []
    return Card(
        "quotas",
        f"The quota of {quota:,} {when}: {listed(clauses)}",
        "People, by their queries in the month. Files do not name a person's plan, so those past"
        " a quota may be on a higher one.",
        charts.monthly_stack(rows, series),
        rows,
    )


def _retention(rows: list[Row]) -> Card:
    later = [row for row in rows if row["months_later"]]
    if not later:
        headline = "No new askers to follow yet"
        caption = f"Retention needs people who first asked in the last {MONTHS_SHOWN} months,"
        return Card("retention", headline, f"{caption} and before this one.")
    headline = "It is too early to say how many new askers come back"
    if second := [row for row in later if row["months_later"] == 1 and not row["is_partial"]]:
        back, people = (sum(row[field] for row in second) for field in ("askers", "people"))
        headline = f"{back:,} of {counted(people, 'new asker')} ({share(back, people)})"
        headline += " asked again the next month"
    cells = [
        row
        | {"cohort": f"{_month(row['first_month'], '%b %Y')} ({row['people']:,})"}
        | {"share": row["askers"] / row["people"]}
        for row in later
    ]
    caption = "Of the people who first asked in a month (in brackets), the percentage who asked in"
    caption += " each later one. * is the partial month."
    return Card("retention", headline, caption, charts.cohorts(cells), rows)


def _sections(figures: Figures) -> Card:
    totals = figures.totals
    profiles, thin = totals["profiles"], totals["thin"]
    bars = [
        (
            row["section"].capitalize() + " (optional)" * row["is_optional"],
            row["profiles"],
            share(row["profiles"], profiles),
        )
        for row in figures.sections
    ]
    rest = sorted(figures.sections[1:], key=lambda row: -row["profiles"])
    headline = "No profile says more than its baseline"
    if most := rest[0]["profiles"]:
        leaders = _leads(rest, "section", "profiles")
        headline = (
            f"After the baseline, {leaders} among sections, in {share(most, profiles)} of profiles"
        )
    return Card(
        "sections",
        headline,
        f"Share of profiles with each section. Thin, with too little history to describe: {thin:,}"
        f" of {profiles:,}. Opted out, with no profile: {totals['opted_out']:,}.",
        charts.ranking(bars),
        figures.sections,
    )


def _tokens(figures: Figures) -> Card:
    totals = figures.totals
    median, most = totals["median_tokens"], totals["most_tokens"]
    return Card(
        "tokens",
        f"The median profile has {median:,} tokens, and the longest {most:,}"
        if totals["profiles"] > 1
        else f"The one profile has {most:,} tokens",
        "Profiles by length, which each AI query pays for."
        f" Shortened to fit the budget: {totals['shortened']:,}.",
        charts.histogram(figures.tokens),
        figures.tokens,
    )


def _leads(rows: Sequence[Row], name: str, field: str) -> str:
    """`Job leads`, or those who tie."""
    names = [row[name] for row in rows if row[field] == rows[0][field]]
    if len(names) > 2:
        return f"{names[0]} and {len(names) - 1} others tie"
    return f"{listed(names)} {'tie' if names[1:] else 'leads'}"


def _reading(figures: Figures) -> Iterator[Card]:
    if not (books := figures.books):
        yield Card("books", "Nobody has read a book of the catalog")
        return
    field, caption = "readers", "People who have read any chapter of each leading book."
    if books[0]["readers"] == 1:  # Then all would tie.
        field, caption = "chapters", "Chapters read in each leading book."
    yield Card(
        "books",
        f"{_leads(books, 'book', field)} among books, with {counted(books[0][field], field[:-1])}",
        caption,
        charts.ranking([(row["book"], row[field], f"{row[field]:,}") for row in books[:_LEADERS]]),
        books,
    )
    genres = [
        row | {"genre": row["genre"].replace("_", " ").capitalize()} for row in figures.genres
    ]
    chapters = sum(row["chapters"] for row in genres)
    if bars := [(r["genre"], r["chapters"], share(r["chapters"], chapters)) for r in genres]:
        yield Card(
            "genres",
            f"{_leads(genres, 'genre', 'chapters')} among genres, with {bars[0][2]} of the reading",
            f"Share of the {counted(chapters, 'chapter')} read. Each counts once for a person.",
            charts.ranking(bars[:_LEADERS]),
            genres,
        )


def _scholars(rows: list[Row]) -> Iterator[Card]:
    opens, citations = (sum(row[field] for row in rows) for field in ("opens", "citations"))
    caption = "The app records opens for premium users only."
    if opens:
        leaders = [row for row in rows[:_LEADERS] if row["opens"]]
        yield Card(
            "scholars",
            f"{_leads(rows, 'scholar', 'opens')} among scholars, with"
            f" {counted(rows[0]['opens'], 'open')}",
            f"Opens of each leading scholar's commentary. {caption}",
            charts.ranking([(r["scholar"], r["opens"], f"{r['opens']:,}") for r in leaders]),
            rows,
        )
    else:
        yield Card("scholars", "Nobody has opened a scholar of the catalog", caption)
    if not citations:
        yield Card("scholars", "No saved answer cites a scholar")
        return
    shares = {
        row["scholar"]: (row["citations"] / citations, row["opens"] / (opens or 1)) for row in rows
    }
    name, (cited, opened) = max(shares.items(), key=lambda item: item[1][0] - item[1][1])
    colours = {"Cited in answers": charts.OCHRE, "Opened by people": charts.BLUE}
    bars = [
        {"name": scholar, "series": series, "share": part, "label": percent(part) if part else "0%"}
        for scholar in sorted(shares, key=lambda one: (one != name, -max(shares[one])))[:_PAIRS]
        for series, part in zip(colours, shares[scholar], strict=True)
    ]
    yield Card(
        "scholars",
        f"{name} has {percent(cited)} of the citations in answers, and"
        f" {percent(opened) if opened else 'none'} of people's opens",
        f"Shares of {counted(citations, 'citation')} in saved answers and of"
        f" {counted(opens, 'open')}. The headline names the one cited furthest beyond their opens.",
        charts.paired(bars, colours),
        rows,
    )


def _health(figures: Figures) -> list[Card]:
    totals = figures.totals
    users, failed, deferred = totals["users"], totals["failed"], totals["deferred"]
    left_out, unknown = totals["rows_left_out"], sum(row["ids"] for row in figures.unknown_ids)
    files = "No file failed or was deferred"
    if failed or deferred:
        files = f"Of {counted(users, 'file')}, {_number(failed)} failed and"
        files += f" {_number(deferred)} {'was' if deferred == 1 else 'were'} deferred"
    return [
        Card(
            "totals",
            files,
            "A file that cannot be read counts as a user, and in nothing else. One that keeps"
            " changing is deferred to the next run. The run's own output names them.",
        ),
        Card(
            "rows_left_out",
            f"{counted(left_out, 'row was', 'rows were')} left out"
            if left_out
            else "No row was left out",
            "A row with a wrong type, time or count is left out, and the rest of its file is used.",
            rows=figures.rows_left_out,
        ),
        Card(
            "unknown_ids",
            f"{counted(unknown, 'id is', 'ids are')} unknown to the catalog"
            if unknown
            else "The catalog knows every book and scholar in use",
            "Unknown ids count in profiles, and are left out of the charts of study.",
            rows=figures.unknown_ids,
        ),
    ]


def _trend(rows: list[Row]) -> list[Card]:
    if len(rows) < 2:
        caption = "Each day that has a run on the whole fleet adds a row of totals."
        return [Card("trend", "A trend needs runs on two days", caption)]
    last, rows = rows[-1], rows[-_DAYS_SHOWN:]
    week_ago = str(date.fromisoformat(last["run_day"]) - timedelta(days=7))
    before = next((row for row in reversed(rows) if row["run_day"] <= week_ago), rows[0])
    since = f"since {day_name(date.fromisoformat(before['run_day']))}"

    def moved(field: str) -> str:
        old, new = before[field], last[field]
        if old == new:
            return f"held at {new:,}"
        return f"{'rose' if new > old else 'fell'} from {old:,} to {new:,}"

    size = {"users": ("Users", charts.BLUE), "askers_30_days": ("Askers in 30 days", charts.OCHRE)}
    gaps = {
        "thin": ("Thin", charts.BLUE),
        "opted_out": ("Opted out", charts.OCHRE),
        "failed": ("Failed", charts.RED),
    }
    field, noun = "thin", "Thin profiles"
    if None in (before[field], last[field]):  # Not kept for a fleet of one.
        field, noun = "failed", "Failed files"
    caption = "At the last run of each day that had one."
    return [
        Card("trend", f"Users {moved('users')} {since}", caption, charts.daily(rows, size), rows),
        Card("trend", f"{noun} {moved(field)} {since}", caption, charts.daily(rows, gaps), rows),
    ]
