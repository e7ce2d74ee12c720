"""What there is to read, follow, open and jot down in the app."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

from amicus import catalog


class Chapter(NamedTuple):
    book_id: str
    number: int

    def verse(self, number: int) -> str:
        return f"{self.book_id} {self.number}:{number}"


class Plan(NamedTuple):
    kind: str
    source_id: str
    title: str
    chapters: tuple[Chapter, ...]


def _plan(kind: str, title: str, **stops: tuple[int, ...]) -> Plan:
    chapters = tuple(Chapter(book, n) for book, numbers in stops.items() for n in numbers)
    return Plan(kind, title.lower().replace(" ", "-"), title, chapters)


JOURNEYS = {
    plan.title: plan
    for plan in (
        _plan("journey", "From Garden to City", genesis=(2, 3, 11), isaiah=(65,), revelation=(21,)),
        _plan("journey", "Abraham", genesis=(12, 13, 15, 17, 18, 22), romans=(4,), hebrews=(11,)),
        _plan("journey", "Covenant", genesis=(9, 15), exodus=(19, 24), jeremiah=(31,), luke=(22,)),
        _plan("journey", "Exile and Return", jeremiah=(29,), daniel=(1, 9), ezra=(1, 3)),
        _plan("journey", "The Way of Wisdom", proverbs=(1, 8), job=(28,), james=(1, 3)),
        _plan("journey", "With Paul to Rome", acts=(9, 13, 15, 16, 17, 19, 21, 27, 28)),
        _plan("journey", "Holiness", exodus=(3,), leviticus=(16, 19), isaiah=(6,), hebrews=(12,)),
    )
}
OTHER_PLANS = (
    _plan("topical", "Prayer", psalms=(5, 51, 86), matthew=(6,), luke=(11, 18), john=(17,)),
    _plan("topical", "Hope in Hard Times", psalms=(13, 42), lamentations=(3,), romans=(5, 8)),
    _plan("custom", "Small Group Readings", mark=(1, 2, 4, 8), philippians=(1, 2, 3, 4)),
)

POPULAR_BOOKS = ("genesis", "psalms", "proverbs", "matthew", "mark", "luke", "john", "romans")

# Panels are named as the app names them: by panel key, and the NET notes by their id as well.
GENERAL_SCHOLARS = ("mac", "calvin", "net", "netbible")
BOOK_SCHOLARS = {
    "genesis": ("sarna", "alter"),
    "exodus": ("sarna",),
    "leviticus": ("milgrom",),
    "numbers": ("milgrom", "ashley"),
    "deuteronomy": ("craigie", "tigay"),
    "joshua": ("hess", "howard"),
    "judges": ("block", "webb"),
    "ruth": ("hubbard",),
    "1_samuel": ("bergen", "tsumura"),
    "job": ("clines", "habel"),
    "psalms": ("alter", "goldingay", "vangemeren"),
    "proverbs": ("waltke", "fox"),
    "isaiah": ("oswalt", "childs"),
    "jeremiah": ("lundbom", "brueggemann"),
    "ezekiel": ("block", "zimmerli"),
    "daniel": ("collins", "longman"),
    "matthew": ("robertson", "cat"),
    "mark": ("mar", "rho", "cat"),
    "luke": ("robertson", "cat"),
    "john": ("robertson", "cat"),
    "acts": ("keener",),
    "romans": ("moo", "schreiner"),
    "1_corinthians": ("fee", "thiselton"),
    "galatians": ("moo", "bruce"),
    "philippians": ("fee", "silva"),
    "hebrews": ("lane", "cockerill"),
    "revelation": ("beale", "osborne"),
}
OTHER_PANELS = ("heb", "heb", "hist", "cross")

COLORS = ("gold", "blue", "green")
NOTES = (
    "Come back to this with the small group.",
    "The same word as in the opening verse. Is that on purpose?",
    "Who is speaking here, and to whom?",
    "Worth learning by heart.",
    "Reads quite differently in another translation.",
    "The whole chapter seems to turn on this line.",
    "Look up the background before Sunday.",
    "I needed this today.",
)


@cache
def books() -> dict[str, tuple[Chapter, ...]]:
    """Every book's chapters, in the order of the canon."""
    with Path(catalog.__file__).with_name("books.csv").open(encoding="utf-8", newline="") as file:
        counts = {row["book_id"]: int(row["total_chapters"]) for row in csv.DictReader(file)}
    return {
        book_id: tuple(Chapter(book_id, number) for number in range(1, count + 1))
        for book_id, count in counts.items()
    }


def book_plan(book_id: str) -> Plan:
    return Plan("book", book_id, catalog.bundled().books[book_id].name, books()[book_id])
