"""The sections of the prose. To add a sentence, write one function and put it in `SECTIONS`."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from amicus import times
from amicus.profile.rules import POSITION_WINDOW, Rules
from amicus.profile.signals import (
    ExtraSignals,
    Focus,
    Signals,
    deep_scholars,
    has_journey,
    leading_traditions,
    ranked,
)
from amicus.profile.words import Names, counted, listed, percent, sentence
from amicus.userfile.stored import Choices

_GENRES_NAMED = 3
_EARLIER_CHAPTERS_NAMED = 2
_MARKS_IN_A_BOOK = 5
_PANELS_OPENED = 10
_PANELS = {"heb": "original-language", "hist": "historical-context", "cross": "cross-reference"}


@dataclass(frozen=True)
class Facts:
    signals: Signals
    names: Names
    as_of: datetime
    rules: Rules = field(default_factory=Rules)
    extra: ExtraSignals = field(default_factory=lambda: defaultdict(list))
    leading_book: Focus | None = None  # Even if it falls short of a focus. For evidence only.


class Finding(NamedTuple):
    """The numbers behind a section and, if its rule is met, its sentence in two lengths."""

    evidence: str
    brief: str | None = None
    full: str | None = None


@dataclass(frozen=True)
class Section:
    name: str
    rule: str  # In words. `{rules.NAME}` stands for a threshold.
    find: Callable[[Facts], Finding]
    openings: tuple[str, ...]  # How its sentence can begin.
    signals: tuple[str, ...] = ()  # Those of the nine that hiding it keeps from the app.
    query: str | None = None  # In sql/signals/. The person's rows are `facts.extra[name]`.
    optional: bool = False  # Off, unless the person or the rules turn it on.
    in_thin_profile: bool = False

    def is_on(self, choices: Choices, rules: Rules) -> bool:
        if self.name in choices.hidden:
            return False
        return not self.optional or self.name in (*choices.shown, *rules.optional_sections)


def baseline(facts: Facts) -> Finding:
    total, recent = facts.signals["total_chapters_read"], facts.signals["last_30_day_chapters"]
    window = _last(facts.rules.recent_days)
    evidence = f"{counted(total, 'chapter')} read, {recent} {window}"
    if not total:
        return Finding(evidence)
    brief = f"Studied {counted(total, 'chapter')} total"
    full = f"{brief}, with {recent or 'none'} read {window}."
    leading = ranked(facts.signals["genre_distribution"])[:_GENRES_NAMED]
    if genres := [f"{facts.names.genre(name)} ({percent(share)})" for name, share in leading]:
        full += f" The leading {'genres are' if genres[1:] else 'genre is'} {listed(genres)}."
    return Finding(evidence, sentence(brief), full)


def focus(facts: Facts) -> Finding:
    window = _last(facts.rules.focus_days)
    if not (leading := facts.signals["current_focus"] or facts.leading_book):
        return Finding(f"no chapter read {window}")
    book, chapters = facts.names.book(leading["book_id"]), leading["chapters_in_range"]
    evidence = f"{book} leads with {counted(chapters, 'chapter')} {window}"
    if not facts.signals["current_focus"]:
        return Finding(evidence)
    brief = f"Recently focused on {book}"
    genre = f" ({name})" if (name := facts.names.genre_of(leading["book_id"])) else ""
    full = f"{brief}{genre}, reading {chapters} of its chapters {window}."
    return Finding(evidence, sentence(brief), full)


def scholars(facts: Facts) -> Finding:
    top = [
        (facts.names.scholar(entry["scholar_id"]), entry["open_count"])
        for entry in facts.signals["top_scholars_opened"][:2]
    ]
    evidence = "; ".join(f"{name} has {counted(opens, 'open')}" for name, opens in top)
    if not (deep := deep_scholars(facts.signals, facts.rules)):
        return Finding(evidence or "no scholar opened")
    brief = f"Engages deeply with {top[0][0]}"
    full = f"{brief}, having opened that commentary {counted(top[0][1], 'time')}"
    for name, opens in top[1:]:
        verb = "often returns to" if deep[1:] else "has also looked at"
        full += f", and {verb} {name} ({counted(opens, 'time')})"
    return Finding(evidence, sentence(brief), sentence(full))


def tradition(facts: Facts) -> Finding:
    if not (shares := ranked(facts.signals["tradition_distribution"])):
        return Finding("no scholar with a known tradition opened")
    name, share = shares[0]
    evidence = f"{name} leads with a share of {share:.4g}"
    if not leading_traditions(facts.signals, facts.rules):
        return Finding(evidence)
    brief = f"Shows interest in {name} perspectives"
    full = (
        f"{brief}, which make up {percent(share)} of the commentary opened from a known"
        " tradition; this describes reading, not personal belief."
    )
    return Finding(evidence, sentence(brief), full)


def journeys(facts: Facts) -> Finding:
    completed, active = facts.signals["completed_journeys"], facts.signals["active_journey"]
    evidence = f"{len(completed)} completed, {'none' if active is None else 'one'} in progress"
    if not has_journey(facts.signals):
        return Finding(evidence)
    if completed:
        brief = f"Completed {facts.names.journey(completed[-1])}"
        more = counted(len(completed) - 1, "more guided journey")
        full = f"{brief} and {more}" if completed[1:] else f"{brief}, a guided study journey"
    else:
        brief, full = "Follows a journey", "Has begun a guided study journey"
    ending = "" if active is None else f"; currently on {facts.names.journey(active)}"
    return Finding(evidence, sentence(brief + ending), sentence(full + ending))


def position(facts: Facts) -> Finding:
    if not (visits := facts.signals["recent_chapters"]):
        return Finding("no chapter read")
    latest, *earlier = (
        f"{facts.names.book(visit['book_id'])} {visit['chapter_num']}"
        for visit in visits[: 1 + _EARLIER_CHAPTERS_NAMED]
    )
    ago = facts.as_of - times.parse(visits[0]["last_visit"])
    hours = ago.total_seconds() // 360 / 10
    evidence = f"{latest} was visited {abs(hours):,.1f} hours {'ago' if hours >= 0 else 'ahead'}"
    if abs(ago) >= POSITION_WINDOW:
        return Finding(evidence)
    brief = f"Currently reading {latest}"
    before = "chapters just before it were" if earlier[1:] else "chapter just before it was"
    full = f"{brief}; the {before} {listed(earlier)}" if earlier else brief
    return Finding(evidence, sentence(brief), sentence(full))


def annotations(facts: Facts) -> Finding:
    books = [(facts.names.book(row["book_id"]), row["marks"]) for row in facts.extra["annotations"]]
    evidence = "; ".join(f"{book} has {counted(marks, 'mark')}" for book, marks in books)
    if not books or books[0][1] < _MARKS_IN_A_BOOK:
        return Finding(evidence or "no note, bookmark or highlight")
    brief = f"Marks passages most in {books[0][0]}"
    full = f"{brief}, with {books[0][1]} notes, bookmarks and highlights in all"
    for book, marks in books[1:]:
        full += f", and next in {book} ({marks})"
    return Finding(evidence, sentence(brief), sentence(full))


def approach(facts: Facts) -> Finding:
    if not (rows := facts.extra["approach"]):
        return Finding("no first open of a section's panel is recorded")
    kind, opens, total = _PANELS.get(rows[0]["panel_type"]), rows[0]["opens"], rows[0]["all_opens"]
    evidence = f"{kind or 'another kind'} leads with {opens} of {counted(total, 'panel')}"
    if not kind or total < _PANELS_OPENED or 2 * opens <= total:
        return Finding(evidence)
    brief = f"Often opens {kind} notes"
    full = f"{brief}, which make up {percent(opens / total)} of the study panels opened."
    return Finding(evidence, sentence(brief), full)


def position_ends_at(signals: Signals, as_of: datetime) -> int | None:
    """The epoch second at which the clock alone removes the position, if that is still to come."""
    if not (visits := signals["recent_chapters"]):
        return None
    end = times.parse(visits[0]["last_visit"]).timestamp() + POSITION_WINDOW.total_seconds()
    return int(end) if end > as_of.timestamp() else None


def _last(days: int) -> str:
    return f"in the last {days} days" if days > 1 else "in the last day"


SECTIONS = (
    Section(
        "baseline",
        "any chapter has been read",
        baseline,
        ("Studied ",),
        ("total_chapters_read", "last_30_day_chapters", "genre_distribution"),
        in_thin_profile=True,
    ),
    Section(
        "focus",
        "one book has {rules.focus_chapters} or more chapters in the last {rules.focus_days} days",
        focus,
        ("Recently focused on ",),
        ("current_focus",),
    ),
    Section(
        "scholars",
        "the top scholar has {rules.deep_opens} or more opens",
        scholars,
        ("Engages deeply with ",),
        ("top_scholars_opened",),
    ),
    Section(
        "tradition",
        "the top tradition's share of opens is above {rules.tradition_share_text}",
        tradition,
        ("Shows interest in ",),
        ("tradition_distribution",),
    ),
    Section(
        "journeys",
        "a journey is completed or in progress",
        journeys,
        ("Completed ", "Follows a journey", "Has begun a guided study journey"),
        ("completed_journeys", "active_journey"),
    ),
    Section(
        "position",
        f"the newest visit is less than {POSITION_WINDOW.total_seconds() / 3600:g} hours before or"
        " after now",
        position,
        ("Currently reading ",),
        ("recent_chapters",),
        in_thin_profile=True,
    ),
    Section(
        "annotations",
        f"one book has {_MARKS_IN_A_BOOK} or more notes, bookmarks and highlights together",
        annotations,
        ("Marks passages most in ",),
        query="annotated_books",
        optional=True,
    ),
    Section(
        "approach",
        f"{_PANELS_OPENED} or more first opens of a panel are recorded, over half of one kind",
        approach,
        ("Often opens ",),
        query="leading_panel",
        optional=True,
    ),
)
