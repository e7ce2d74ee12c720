"""The sections of the prose. To add a sentence, write one function and put it in `SECTIONS`.

Only a fixed phrase may speak of the present. All other wording tells what has happened, so that it
stays true of someone who stopped reading long ago.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from amicus import times
from amicus.profile.rules import IDLE_AFTER, POSITION_WINDOW, Rules
from amicus.profile.signals import (
    ExtraSignals,
    Focus,
    Rows,
    Signals,
    has_journey,
    leading_traditions,
    ranked,
)
from amicus.profile.words import Names, counted, listed, month, percent
from amicus.userfile.stored import Choices

_GENRES_NAMED = 2
_SMALL_SAMPLE = 10  # Fewer chapters or opens than this are given no percentage.
_LATEST_VISITS = 3  # Those that the position may name.
_MARKS_IN_A_BOOK = 5
_PANELS_OPENED = 10
_PANELS = {"heb": "original-language", "hist": "historical-context", "cross": "cross-reference"}


@dataclass(frozen=True)
class Facts:
    """What a section knows of one person. What they have hidden is empty."""

    signals: Signals
    names: Names
    as_of: datetime
    rules: Rules = field(default_factory=Rules)
    extra: ExtraSignals = field(default_factory=lambda: defaultdict(list))
    leading_book: Focus | None = None  # Even if it falls short of a focus. For evidence only.


class Finding(NamedTuple):
    """The numbers behind a section and, if its rule is met, its sentence in one length or two.

    `brief` stands in for `full` in a thin profile, and when the budget is short.
    """

    evidence: str
    brief: str | None = None
    full: str | None = None


@dataclass(frozen=True)
class Section:
    name: str
    rule: str  # In words. `{rules.NAME}` stands for a threshold.
    find: Callable[[Facts], Finding]
    signals: tuple[str, ...] = ()  # Those of the nine that hiding it empties.
    query: str | None = None  # A table. The person's rows are `facts.extra[name]`.
    optional: bool = False  # Off, unless the person or the rules turn it on.
    in_thin_profile: bool = False

    def is_on(self, choices: Choices, rules: Rules) -> bool:
        if self.name in choices.hidden:
            return False
        return not self.optional or self.name in (*choices.shown, *rules.optional_sections)


def baseline(facts: Facts) -> Finding:
    total, recent = facts.signals["total_chapters_read"], facts.signals["last_30_day_chapters"]
    window = _last(facts.rules.recent_days)
    evidence = f"{counted(total, 'chapter')} read, {recent or 'none'} {window}"
    if not total:
        return Finding(evidence)
    brief = f"Studied {counted(total, 'chapter')} total"
    full = f"{brief}, with {recent or 'none'} read {window}."
    if books := facts.extra["baseline"]:
        others = total - sum(book["chapters_read"] for book in books)
        portions = listed([_portion(book, facts.names) for book in books])
        full += f" That reading {'includes' if others else 'covers'} {portions}."
        # The shares leave out books of no known genre, and would mislead beside one.
        if others >= _SMALL_SAMPLE and all(facts.names.genre_of(b["book_id"]) for b in books):
            full += f" {_leading_genres(facts)}"
    return Finding(evidence, brief, full)


def focus(facts: Facts) -> Finding:
    window = _last(facts.rules.focus_days)
    if not (leading := facts.signals["current_focus"] or facts.leading_book):
        return Finding(f"no chapter read {window}")
    book, chapters = facts.names.book(leading["book_id"]), leading["chapters_in_range"]
    evidence = f"{counted(chapters, 'chapter')} of {book} read {window}; no book has more"
    if not facts.signals["current_focus"]:
        return Finding(evidence)
    brief = f"Recently focused on {book}"
    genre = f" ({name})" if (name := facts.names.genre_of(leading["book_id"])) else ""
    return Finding(evidence, brief, f"{brief}{genre}, reading {chapters} of its chapters {window}")


def scholars(facts: Facts) -> Finding:
    top = [
        (facts.names.scholar(entry["scholar_id"]), entry["open_count"])
        for entry in facts.signals["top_scholars_opened"]
    ]
    evidence = "; ".join(f"{name} opened {_times(opens)}" for name, opens in top[:2])
    if not top or (most := top[0][1]) < facts.rules.deep_opens:
        return Finding(evidence or "no scholar's commentary opened")
    leaders = [name for name, opens in top if opens == most]
    brief = f"Engages deeply with {listed(leaders)}"
    if leaders[1:]:
        full = f"{brief} equally, having opened each commentary {_times(most)}"
        return Finding(evidence, brief, full)
    full = f"{brief}, having opened that commentary {_times(most)}"
    if not top[1:]:
        return Finding(evidence, brief, f"{full} and no other scholar's")
    name, opens = top[1]
    verb = "returned to" if opens >= facts.rules.deep_opens else "looked at"
    return Finding(evidence, brief, f"{full}, and has also {verb} {name} ({_times(opens)})")


def tradition(facts: Facts) -> Finding:
    if not (rows := facts.extra["tradition"]):
        return Finding("no commentary from a known tradition opened")
    total, first, most = sum(row["opens"] for row in rows), rows[0]["tradition"], rows[0]["opens"]

    def portion(opens: int) -> str:
        return f"{opens} of {total}" if total < _SMALL_SAMPLE else percent(opens / total)

    evidence = f"commentary from a known tradition opened {_times(total)}; {first} {_times(most)}"
    if total >= _SMALL_SAMPLE:
        evidence += f" ({portion(most)})"
    if not (leading := leading_traditions(rows, facts.rules)):
        return Finding(evidence)
    brief = f"Shows interest in {first} perspectives"
    amount = portion(most) if total < _SMALL_SAMPLE else f"{portion(most)} of the"
    full = f"{brief} ({amount} commentary notes opened from a known tradition)"
    if tied := [row["tradition"] for row in leading[1:] if row["opens"] == most]:
        equally = f" and equally in {listed(tied)} ones"
        brief, full = brief + equally, full + equally
    for row in leading[1 + len(tied) :][:1]:
        full += f" and in {row['tradition']} ones ({portion(row['opens'])})"
    return Finding(evidence, brief, f"{full}; this describes reading, not personal belief")


def journeys(facts: Facts) -> Finding:
    completed, active = facts.signals["completed_journeys"], facts.signals["active_journey"]
    by_status = {row["status"]: row for row in facts.extra["journeys"]}
    journey = plan = None
    if active is not None:
        journey = facts.names.journey(active) + _progress(by_status.get("active"), facts)
    if row := by_status.get("plan"):
        plan = f"a plan on {facts.names.journey(row['title'])}{_progress(row, facts)}"
    evidence = f"{len(completed) or 'none'} completed; {journey or 'none'} in progress"
    if plan:
        evidence += f"; {plan}"
    if not has_journey(facts.signals):
        return Finding(evidence, plan and f"Has begun {plan}")

    if completed:
        brief = f"Completed {facts.names.journey(completed[-1])}"
        more = counted(len(completed) - 1, "more guided journey")
        full = f"{brief} and {more}" if completed[1:] else f"{brief}, a guided study journey"
    else:
        brief = full = "Has begun a guided study journey"
    ending = f"; currently on {journey}" if journey else ""
    if plan:
        ending += f"; has also begun {plan}"
    return Finding(evidence, brief + ending, full + (ending or ", with no other in progress"))


def position(facts: Facts) -> Finding:
    if not (visits := facts.signals["recent_chapters"]):
        return Finding("no chapter read so far")
    chapters = [(visit["book_id"], visit["chapter_num"]) for visit in visits[:_LATEST_VISITS]]
    latest = facts.names.chapter(*chapters[0])
    # To say that Romans 8 came before Romans 9 tells the model nothing.
    earlier = [
        facts.names.chapter(book, number)
        for place, (book, number) in enumerate(chapters)
        if place and (book, number + 1) not in chapters[:place]
    ]
    visited = times.parse(visits[0]["last_visit"])
    if abs(facts.as_of - visited) < POSITION_WINDOW:
        when, brief = "within the last day", f"Currently reading {latest}"
        full = f"{brief}, opened {when}"
    else:
        when = f"on {visited.day} {month(visited)}"
        brief = full = f"Last read {latest} in {month(visited)}"
    if earlier:
        full = f"{brief}, after {listed(earlier)}"
    return Finding(f"{latest} was read {when}", brief, full)


def annotations(facts: Facts) -> Finding:
    books = [(facts.names.book(row["book_id"]), row["marks"]) for row in facts.extra["annotations"]]
    evidence = "; ".join(f"{book} marked {_times(marks)}" for book, marks in books)
    if not books or (most := books[0][1]) < _MARKS_IN_A_BOOK:
        return Finding(evidence or "no note, bookmark or highlight")
    brief = f"Marks passages most in {books[0][0]}"
    full = f"{brief}, with {most} notes, bookmarks and highlights in all"
    for book, marks in books[1:]:
        if marks == most:
            brief += f" and {book} equally"
            full = f"{brief}, with {most} notes, bookmarks and highlights in each"
        else:
            full += f", and has also marked {book} ({_times(marks)})"
    return Finding(evidence, brief, full)


def approach(facts: Facts) -> Finding:
    if not (rows := facts.extra["approach"]):
        return Finding("the app has no record of the kinds of note opened")
    kind, opens, total = _PANELS.get(rows[0]["panel_type"]), rows[0]["opens"], rows[0]["all_opens"]
    evidence = f"{kind or 'other'} notes were {opens} of {counted(total, 'study panel')} opened"
    if not kind or total < _PANELS_OPENED or 2 * opens <= total:
        return Finding(evidence)
    brief = f"Often opens {kind} notes"
    full = f"{brief}, which make up {percent(opens / total)} of the study panels opened"
    return Finding(evidence, brief, full)


def wording_changes_at(signals: Signals, under_way: Rows, as_of: datetime) -> int | None:
    """The next epoch second at which the clock changes a sentence, though no signal moves.

    "Currently reading" becomes "Last read", or one of the plans that are `under_way` goes idle.
    """
    edges = [_idle_from(plan) for plan in under_way]
    for visit in signals["recent_chapters"][:1]:
        edges.append(times.parse(visit["last_visit"]).timestamp() + POSITION_WINDOW.total_seconds())
    return min((int(edge) for edge in edges if edge > as_of.timestamp()), default=None)


def _idle_from(plan: dict[str, Any]) -> float:
    return times.parse(plan["last_activity_at"]).timestamp() + IDLE_AFTER.total_seconds() + 1


def _progress(plan: dict[str, Any] | None, facts: Facts) -> str:
    """What follows a plan's title: ` (4 of 9 steps done; next is Jeremiah 31)`."""
    if not plan:
        return ""
    told = f"{plan['steps_done']} of {counted(plan['steps'], 'step')} done"
    if facts.as_of.timestamp() >= _idle_from(plan):
        told += f", idle since {month(times.parse(plan['last_activity_at']))}"
    if plan["next_book_id"]:
        told += f"; next is {facts.names.chapter(plan['next_book_id'], plan['next_chapter_num'])}"
    return f" ({told})"


def _portion(book: dict[str, Any], names: Names) -> str:
    """How much of a book was read. Chapter numbers that the book lacks do not count towards it."""
    name, length = names.book(book["book_id"]), names.catalog.chapter_counts.get(book["book_id"], 0)
    if not (read := len({number for number in book["chapters"] if 1 <= number <= length})):
        return f"{counted(book['chapters_read'], 'chapter')} of {name}"
    return f"all of {name}" if read == length else f"{read} of {length} chapters in {name}"


def _leading_genres(facts: Facts) -> str:
    """Names only those that are ahead of every genre it leaves out. Empty if there are none."""
    shares = ranked(facts.signals["genre_distribution"])
    rest = shares[_GENRES_NAMED][1] if shares[_GENRES_NAMED:] else 0
    genres = [f"{facts.names.genre(g)} ({percent(share)})" for g, share in shares if share > rest]
    if not genres:
        return ""
    return f"The leading {'genres are' if genres[1:] else 'genre is'} {listed(genres)}."


def _times(number: int) -> str:
    return "once" if number == 1 else f"{number} times"


def _last(days: int) -> str:
    return f"in the last {days} days" if days > 1 else "in the last day"


SECTIONS = (
    Section(
        "baseline",
        "any chapter has been read",
        baseline,
        ("total_chapters_read", "last_30_day_chapters", "genre_distribution"),
        query="top_books",
        in_thin_profile=True,
    ),
    Section(
        "focus",
        "{rules.focus_chapters} or more chapters of one book were read in the last"
        " {rules.focus_days} days",
        focus,
        ("current_focus",),
    ),
    Section(
        "scholars",
        "one scholar's commentary was opened {rules.deep_opens} or more times",
        scholars,
        ("top_scholars_opened",),
    ),
    Section(
        "tradition",
        "more than {rules.tradition_share} of the commentary opened from a known tradition"
        " is from the same one, which was opened {rules.tradition_opens} or more times",
        tradition,
        ("tradition_distribution",),
        query="tradition_counts",
    ),
    Section(
        "journeys",
        "a journey is completed or in progress, or a plan on a book or a topic is unfinished",
        journeys,
        ("completed_journeys", "active_journey"),
        query="journey_status",
    ),
    Section(
        "position",
        "any chapter has been read",
        position,
        ("recent_chapters",),
        in_thin_profile=True,
    ),
    Section(
        "annotations",
        f"one book has {_MARKS_IN_A_BOOK} or more notes, bookmarks and highlights together",
        annotations,
        query="annotated_books",
        optional=True,
    ),
    Section(
        "approach",
        f"{_PANELS_OPENED} or more study panels were opened, over half of them of one kind",
        approach,
        query="leading_panel",
        optional=True,
    ),
)
