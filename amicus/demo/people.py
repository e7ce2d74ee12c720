"""Who the sample users are: three scripted ones, then a crowd with a long tail."""

import math
from collections.abc import Iterator
from datetime import datetime
from random import Random

from amicus.demo import asking, cast, material
from amicus.demo.conversations import CONVERSATIONS
from amicus.demo.history import DAY, HOUR, MINUTE, History
from amicus.demo.material import Chapter

_CAST = (cast.showcase, cast.newcomer, cast.free_reader)

# Chapter visits in a person's life are log-normal. These give a mean of about 375 source rows.
_MEDIAN_VISITS = 35
_SPREAD = 1.45
_MOST_VISITS = 3_000
_LONGEST_DAYS = 900
_OPTED_OUT_EVERY = 12
_VERSES = 2  # Psalm 117 has no more, and the catalog has no verse counts.


def history_of(number: int, seed: int, as_of: datetime, opt_outs: bool = False) -> History:
    """User `number`, from 1. Each has a generator of its own, so no one depends on another."""
    rng, now = Random(f"{seed}/{number}"), int(as_of.timestamp())
    is_cast = number <= len(_CAST)
    history = _CAST[number - 1](rng, now) if is_cast else _anyone(rng, now, number)
    if is_cast or history.queries or rng.random() < 0.7:  # The app asks before a first query.
        history.consent()
    if opt_outs and number % _OPTED_OUT_EVERY == 0:
        history.turn_amicus_off()
    return history


def _anyone(rng: Random, now: int, number: int) -> History:
    count = min(int(rng.lognormvariate(math.log(_MEDIAN_VISITS), _SPREAD)), _MOST_VISITS)
    # From 0 to 1. Keen people read more often, are likelier to pay and less likely to lapse.
    keenness = count / (count + 100)
    visits = _visit_times(rng, now, count, keenness)
    history = History(rng, joined=visits[0] - MINUTE if visits else now - rng.randrange(300 * DAY))
    premium = rng.random() < 0.1 + 0.7 * keenness
    favourite = rng.choice(material.GENERAL_SCHOLARS)
    annotating, chatting = rng.expovariate(1 / 0.15), rng.expovariate(1 / 0.2) * premium

    for at, chapter in zip(visits, _reading_order(rng), strict=False):
        if premium:
            history.study(chapter, at, _panels(rng, chapter, favourite))
        else:
            history.read(chapter, at)
        if rng.random() < annotating:
            _annotate(rng, history, chapter, at + MINUTE)
        if rng.random() < chatting:
            _consult(rng, history, at + 5 * MINUTE)
    _follow_plans(rng, history, visits)
    asking.ask_by_habit(rng, history, number, keenness, now)
    return history


def _visit_times(rng: Random, now: int, count: int, keenness: float) -> list[int]:
    """Oldest first, around an hour of habit. People live everywhere, so that may be any hour."""
    lapsed = rng.random() < 0.75 - 0.65 * keenness
    days_away = rng.randrange(15, 365) if lapsed else int(rng.expovariate(0.2 + 2 * keenness))
    visits_a_day = rng.uniform(0.5, 1.5) * (0.15 + 1.5 * keenness)
    days = min(math.ceil(count / visits_a_day), _LONGEST_DAYS)
    # Every visit ends by `now`, with whatever was done in it.
    latest = now - 30 * MINUTE - days_away * DAY
    habit = rng.randrange(DAY)
    return sorted(
        latest - rng.randrange(days) * DAY - int(rng.gauss(habit, 1.5 * HOUR)) % DAY
        for _ in range(count)
    )


def _reading_order(rng: Random) -> Iterator[Chapter]:
    """Book after book without end. Some are given up halfway, and some are read again."""
    every_book = list(material.books())
    while True:
        book_id = rng.choice(material.POPULAR_BOOKS if rng.random() < 0.45 else every_book)
        chapters = material.books()[book_id]
        yield from chapters if rng.random() < 0.6 else chapters[: rng.randint(1, len(chapters))]


def _panels(rng: Random, chapter: Chapter, favourite: str) -> list[str]:
    specialists = material.BOOK_SCHOLARS.get(chapter.book_id, ())
    offered = (favourite, favourite, *material.GENERAL_SCHOLARS, *specialists * 2)
    return rng.choices(offered + material.OTHER_PANELS, k=rng.choice((0, 1, 1, 2, 3, 4)))


def _annotate(rng: Random, history: History, chapter: Chapter, at: int) -> None:
    verse_ref, roll = chapter.verse(rng.randint(1, _VERSES)), rng.random()
    if roll < 0.5:
        history.highlight(verse_ref, rng.choice(material.COLORS), at)
    elif roll < 0.8:
        history.note(verse_ref, rng.choice(material.NOTES), at)
    else:
        history.bookmark(verse_ref, at)


def _consult(rng: Random, history: History, at: int) -> None:
    """Most questions are quick ones that no thread keeps."""
    if rng.random() < 0.3:
        history.chat(rng.choice(CONVERSATIONS), at, rng.randint(1, 3), pinned=rng.random() < 0.05)
    else:
        history.ask(at, rng.randint(1, 4))


def _follow_plans(rng: Random, history: History, visits: list[int]) -> None:
    book_plan = material.book_plan(rng.choice(material.POPULAR_BOOKS))
    plans = [*material.JOURNEYS.values(), *material.OTHER_PLANS, book_plan]
    for plan in rng.sample(plans, rng.randint(0, min(len(visits) // 25, 6))):
        start = rng.randrange(len(visits))
        items = len(plan.chapters) if rng.random() < 0.6 else rng.randrange(len(plan.chapters))
        completions = visits[start + 1 :: 2][:items]
        last_touched = max(completions, default=visits[start])
        archived = last_touched + MINUTE if rng.random() < 0.3 else None
        history.follow(plan, visits[start], completions, archived)
