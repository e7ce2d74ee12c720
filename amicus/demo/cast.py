"""The first three users. They are scripted, so that every sample has one of each."""

from collections.abc import Iterator, Sequence
from random import Random

from amicus.demo import conversations
from amicus.demo.history import DAY, HOUR, MINUTE, History
from amicus.demo.material import BOOK_SCHOLARS, JOURNEYS, NOTES, Chapter, book_plan, books


def showcase(rng: Random, now: int) -> History:
    """Seven months of daily study, and a profile with every section for most of a day to come.

    The optional sections have something to say too.
    """
    history = History(rng, joined=now - 215 * DAY)
    chapters = [
        *books()["genesis"],
        *books()["psalms"][:72],
        *books()["matthew"],
        *books()["john"],
        *books()["galatians"],
        *books()["romans"][:9],
    ]
    visits = dict(_daily(rng, chapters, last=now - 2 * HOUR, rest_every=7))
    for index, (chapter, at) in enumerate(visits.items()):
        history.study(chapter, at, _showcase_panels(chapter, index))
        if index % 4 == 0:
            history.ask(at, rng.randint(1, 2 + index // 40))
        if index % 11 == 0:
            history.note(chapter.verse(1), rng.choice(NOTES), at)
        if index % 7 == 3:
            history.highlight(chapter.verse(2), "gold", at)
        if index % 30 == 5:
            history.bookmark(chapter.verse(1), at)

    for title, days_ago, done in (
        ("Abraham", 190, 8),
        ("From Garden to City", 90, 5),
        ("Covenant", 16, 4),
    ):
        started = now - days_ago * DAY
        history.follow(JOURNEYS[title], started, [started + (1 + 3 * n) * DAY for n in range(done)])
    in_romans = [at for chapter, at in visits.items() if chapter.book_id == "romans"]
    history.follow(book_plan("romans"), in_romans[0] - MINUTE, in_romans)

    for conversation in conversations.CONVERSATIONS:
        if conversation.chapter_ref:
            book_id, number = conversation.chapter_ref.split("/")
            at = visits[Chapter(book_id, int(number))] + 10 * MINUTE
            history.chat(conversation, at, pinned=conversation is conversations.HESED)
    return history


def newcomer(rng: Random, now: int) -> History:
    history = History(rng, joined=now - 2 * DAY)
    for chapter, at in _daily(rng, books()["genesis"][:2], last=now - 3 * HOUR, rest_every=7):
        history.read(chapter, at)
    return history


def free_reader(rng: Random, now: int) -> History:
    """A steady reader of whom the app records no panels, and who was last here days ago."""
    history = History(rng, joined=now - 120 * DAY)
    chapters = [*books()["luke"], *books()["psalms"][:41], *books()["1_samuel"][:7]]
    for chapter, at in _daily(rng, chapters, last=now - 3 * DAY, rest_every=3):
        history.read(chapter, at)
        if chapter == ("luke", 15):
            history.highlight(chapter.verse(20), "gold", at)
        elif chapter == ("psalms", 23):
            history.bookmark(chapter.verse(1), at)
        elif chapter == ("1_samuel", 3):
            history.note(chapter.verse(10), "It took Samuel four tries, and Eli's help.", at)
    return history


def _daily(
    rng: Random, chapters: Sequence[Chapter], last: int, rest_every: int
) -> Iterator[tuple[Chapter, int]]:
    """A chapter a day, with a day off after every few, ending within the hour before `last`."""
    for index, chapter in enumerate(chapters, start=1):
        to_come = len(chapters) - index
        yield chapter, last - (to_come + to_come // rest_every) * DAY - rng.randrange(HOUR)


def _showcase_panels(chapter: Chapter, index: int) -> list[str]:
    """Not left to chance: Calvin, his tradition and `heb` must lead whatever the seed."""
    specialists = BOOK_SCHOLARS[chapter.book_id]
    turns: tuple[list[str], ...] = (
        ["calvin", "heb"],
        [specialists[0], "heb"],
        ["calvin", specialists[-1], "cross"],
        ["net", "hist"],
        ["heb"],
    )
    return turns[index % len(turns)]
