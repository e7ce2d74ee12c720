"""Every clause of seeded people's profiles, checked against the rows that they were made from."""

import random
import re
from collections import Counter
from datetime import timedelta
from typing import NamedTuple

from amicus import catalog, times
from amicus.profile import tokens
from tests.helpers import NOW, User, ago, refresh

PEOPLE = 80
CATALOG = catalog.bundled()
BOOKS = {book.book_id: book.name for book in CATALOG.books.values()} | {"tobit": "Tobit"}
GENRES = {book.name: book.genre.replace("_", " ") for book in CATALOG.books.values()}
LENGTHS = {BOOKS[book]: length for book, length in CATALOG.chapter_counts.items()}
SCHOLARS = [CATALOG.scholars[key] for key in ("calvin", "macarthur", "moo", "netbible", "sarna")]
TITLES = ("Abraham", "Covenant", "From Garden to City", "Holiness")
BOOK = "|".join(sorted(BOOKS.values(), key=len, reverse=True))
SCHOLAR = "|".join(re.escape(scholar.name) for scholar in SCHOLARS)


class Visit(NamedTuple):
    age: timedelta
    book: str
    chapter: int


class Plan(NamedTuple):
    idle: timedelta
    title: str
    steps: int
    done: int
    next_chapter: str | None


class History(NamedTuple):
    visits: list[Visit]  # Newest first.
    opens: Counter  # By scholar.
    completed: list[str]  # Latest first.
    active: Plan | None
    plan: Plan | None  # On a book or a topic.


def chapter_name(book, number):
    return f"{'Psalm' if book == 'Psalms' else book} {number}"


def invent_plan(user, rng, title, plan_type):
    """Writes an unfinished plan, whose steps were done in any order."""
    idle = timedelta(rng.choice([0, 12, 30, 30, 200]), rng.choice([0, 1]))
    steps = rng.choice([1, 6, 16])
    done = rng.sample(range(steps), rng.randrange(steps))
    moments = {step: times.to_app(NOW - idle - timedelta(n)) for n, step in enumerate(done)}
    created = times.to_app(NOW - idle - timedelta(len(done)))
    user.journey(title, *map(moments.get, range(steps)), created=created, plan_type=plan_type)
    if book := rng.choice(["psalms", "1_samuel", None]):
        user.sql(
            "UPDATE study_plan_items"
            " SET ref_json = json_object('bookId', ?, 'chapterNum', item_num + 3)"
            " WHERE plan_id IN (SELECT id FROM study_plans WHERE title = ?)",
            *(book, title),
        )
        user.sql("UPDATE study_plans SET source_id = ? WHERE title = ?", book, title)
    first_open = min(set(range(steps)) - set(done))
    return Plan(idle, title, steps, len(done), book and chapter_name(BOOKS[book], first_open + 3))


def invent(user, rng):
    """Writes a history that is rich in ties, whole books, odd chapters and wrong clocks."""
    visits, lapse = [], rng.choice([0, 0, 0, 3, 31, 400])
    for key in rng.sample([*[*CATALOG.books][::3], "tobit"], rng.choice([0, 1, 1, 2, 4, 7, 7])):
        length = LENGTHS.get(BOOKS[key], 14)
        chapters = [*range(1, min(length, rng.choice([1, 3, 3, 8, 150])) + 1)]
        chapters += rng.choice([[], [], [], [0], [length + 1]])
        start = lapse + rng.choice([0, 0, 12, 28, 200, -3])
        ages = {n: timedelta(start, rng.randrange(3 * 86_400)) for n in chapters}
        visits += [Visit(age, BOOKS[key], n) for n, age in ages.items()]
    keys = {name: key for key, name in BOOKS.items()}
    rows = (
        {"book_id": keys[book], "chapter_num": n, "completed_at": times.to_app(NOW - age)}
        for age, book, n in visits
    )
    user.insert("reading_progress", *rows)
    opens = Counter(
        {s: rng.choice([1, 2, 3, 4, 10, 15, 15, 40]) for s in SCHOLARS if rng.random() < 0.4}
    )
    for scholar, count in opens.items():
        user.opened(scholar.panel_key, count)
    *completed, active = rng.sample(TITLES, rng.choice([1, 1, 2, 4]))
    for days, title in enumerate(completed):
        user.journey(title, ago(days=days))
    active = rng.choice([active, None]) and invent_plan(user, rng, active, "journey")
    others = [
        invent_plan(user, rng, title, plan_type)
        for title, plan_type in (("Romans", "book"), ("Prayer", "topical"), ("Mine", "custom"))
        if rng.random() < 0.3
    ]
    plan = min((plan for plan in others if plan.title != "Mine"), default=None)
    return History(sorted(visits), opens, completed, active, plan)


class Unchecked:
    """The part of a profile that no check has vouched for yet."""

    def __init__(self, text):
        self.text = text

    def take(self, pattern):
        """Removes the first match, and returns it."""
        if found := re.search(pattern, self.text):
            self.text = self.text.replace(found[0], "", 1)
        return found


def within(visits, days):
    return [visit for visit in visits if timedelta(-1) < visit.age <= timedelta(days)]


def is_rounded(percent, part, whole):
    return abs(int(percent) - 100 * part / whole) <= 0.5


def check_baseline(prose, visits, is_thin):
    assert int(prose.take(r"Studied (\d+) chapters? total")[1]) == len(visits)
    if is_thin:
        return
    assert prose.take(r"with (\w+) read in the last 30 days")[1] == str(
        len(within(visits, 30)) or "none"
    )
    read = Counter(visit.book for visit in visits)
    verb, books = prose.take(r"That reading (covers|includes) (.*?)\.").groups()
    named = re.findall(BOOK, books)
    assert [read[book] for book in named] == sorted(read.values(), reverse=True)[:3]
    assert (verb == "covers") == (len(read) <= 3)
    for book, portion in zip(named, re.split(", | and ", books), strict=True):
        length = LENGTHS.get(book, 0)
        real = sum(visit.book == book and 1 <= visit.chapter <= length for visit in visits)
        if not real:
            assert re.fullmatch(f"{read[book]} chapters? of {book}", portion)
        elif real == length:
            assert portion == f"all of {book}"
        else:
            assert portion == f"{real} of {length} chapters in {book}"
    if found := prose.take(r"The leading (?:genre is|genres are) (.*?)\."):
        genres = Counter(GENRES[visit.book] for visit in visits if visit.book in GENRES)
        total, told = genres.total(), []
        for entry in found[1].split(" and "):
            genre, percent = re.fullmatch(r"(.+) \((\d+)%\)", entry).groups()
            told.append(genres.pop(genre))
            assert is_rounded(percent, told[-1], total)
        assert min(told) > max(genres.values(), default=0)


def check_focus(prose, visits):
    recent = Counter(visit.book for visit in within(visits, 14))
    if (most := max(recent.values(), default=0)) >= 3:
        book, genre = prose.take(
            rf"Recently focused on ({BOOK})(?: \((.+?)\))?,"
            f" reading {most} of its chapters in the last 14 days"
        ).groups()
        assert (recent[book], genre) == (most, GENRES.get(book))


def check_scholars(prose, opens):
    counts = {scholar.name: count for scholar, count in opens.items()}
    if (most := max(counts.values(), default=0)) < 10:
        return
    names, manner = prose.take(
        f"Engages deeply with (.+?)( equally, having opened each|, having opened that)"
        f" commentary {most} times"
    ).groups()
    leaders = re.split(", | and ", names)
    assert set(leaders) == {name for name, count in counts.items() if count == most}
    assert ("equally" in manner) == (len(leaders) > 1)
    if len(counts) == 1:
        assert prose.take("and no other scholar's")
    elif len(leaders) == 1:
        second = sorted(counts.values())[-2]
        verb = "returned to" if second >= 10 else "looked at"
        often = "once" if second == 1 else f"{second} times"
        assert counts[prose.take(rf"and has also {verb} ({SCHOLAR}) \({often}\)")[1]] == second


def check_tradition(prose, opens):
    counts = Counter(scholar.tradition for scholar in opens.elements() if scholar.tradition)
    most, total = max(counts.values(), default=0), counts.total()
    if most < 3 or most <= 0.3 * total:
        return

    def is_true(amount, name):
        if total < 10:
            return amount == f"{counts[name]} of {total}"
        return is_rounded(amount.removesuffix("%"), counts[name], total)

    first, amount = prose.take(
        r"Shows interest in (\w+) perspectives \((.+?)(?: of the)? commentary notes opened"
        r" from a known tradition\)"
    ).groups()
    assert is_true(amount, first)
    tied = found[1].split(" and ") if (found := prose.take("and equally in (.+?) ones")) else []
    assert {first, *tied} == {name for name, count in counts.items() if count == most}
    if found := prose.take(r"and in (\w+) ones \((.+?)\)"):
        assert is_true(found[2], found[1])
        assert counts[found[1]] >= 3
    assert prose.take("this describes reading, not personal belief")


def progress_of(plan):
    told = f"{plan.done} of {plan.steps} steps? done"
    if plan.idle > timedelta(30):
        told += f", idle since {NOW - plan.idle:%B %Y}"
    if plan.next_chapter:
        told += f"; next is {plan.next_chapter}"
    return rf"{plan.title} \({told}\)"


def check_journeys(prose, completed, active, plan):
    if completed:
        more = len(completed) - 1
        rest = f" and {more} more guided journeys?" if more else ", a guided study journey"
        assert prose.take(f"Completed {completed[0]}{rest}")
        assert bool(prose.take("with no other in progress")) == (not active and not plan)
    elif active:
        assert prose.take("Has begun a guided study journey")
    if active:
        assert prose.take(f"currently on {progress_of(active)}")
    if plan:
        opening = "has also" if completed or active else "Has"
        assert prose.take(f"{opening} begun a plan on {progress_of(plan)}")


def check_position(prose, visits, is_thin):
    if not (visits := within(visits, 9_999)[:3]):
        return
    latest, *earlier = (
        chapter_name(book, number)
        for age, book, number in visits
        if not any(v.age < age and (v.book, v.chapter) == (book, number + 1) for v in visits)
    )
    after = f", after {' and '.join(earlier)}" if earlier and not is_thin else ""
    if visits[0].age < timedelta(1):
        detail = "" if is_thin else after or ", opened within the last day"
        assert prose.take(rf"Currently reading {latest}{detail}\.")
    else:
        assert prose.take(rf"Last read {latest} in {NOW - visits[0].age:%B %Y}{after}\.")


def test_every_number_name_and_month_is_true_of_the_persons_rows(tmp_path):
    users = [User(tmp_path / f"{seed}.db") for seed in range(PEOPLE)]
    histories = [invent(user, random.Random(seed)) for seed, user in enumerate(users)]
    refresh(tmp_path)
    said = [user.cached()[0] for user in users]

    for text, (visits, opens, completed, active, plan) in zip(said, histories, strict=True):
        print(text)
        prose = Unchecked(text)
        is_thin = not visits or not (
            len(visits) >= 5
            or max(Counter(visit.book for visit in within(visits, 14)).values(), default=0) >= 3
            or max(opens.values(), default=0) >= 10
            or completed
            or active
        )
        assert bool(prose.take("^New to Companion Study; no established .*? yet")) == is_thin
        if visits:
            check_baseline(prose, visits, is_thin)
            check_position(prose, visits, is_thin)
        if not is_thin:
            check_focus(prose, visits)
            check_scholars(prose, opens)
            check_tradition(prose, opens)
            check_journeys(prose, completed, active, plan)

        assert not re.search(r"\w", prose.text)
        has_all_six = all(map(text.count, ("focused", "Engages", "Shows"))) and re.search(
            "journey|plan", text
        )
        assert (100 if has_all_six else 1) <= tokens.count(text) <= 200

    rare = ("New to", "all of", "genres are", "genre is", " equally,", "equally in", "and in ")
    rare += ("Currently reading", "Last read", "Tobit", "(once)", "Has begun", "more guided")
    rare += ("idle since", "steps done)", "next is Psalm ", "Has begun a plan", "has also begun")
    rare += (", after ", "no other in progress", "no other scholar's")
    assert [words for words in rare if not any(words in text for text in said)] == []
