"""What a run would do, foreseen by its own code on a warehouse that stays in memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from statistics import median_low
from typing import Self

from amicus.fleet import extraction
from amicus.fleet.opening import Fleet
from amicus.fleet.write_back import write_back
from amicus.profile import prose, tokens
from amicus.profile.sections import SECTIONS
from amicus.userfile.stored import Stored
from amicus.userfile.targets import MONTHS, TARGETS


@dataclass(frozen=True)
class Change:
    """One person's prose. It is empty where the file has none."""

    user_key: str
    before: str
    after: str


@dataclass(frozen=True)
class SectionChanges:
    gain: int
    lose: int
    reworded: int


@dataclass(frozen=True)
class Profiles:
    """Those that the files hold, at one time."""

    count: int
    thin: int
    median_tokens: int
    max_tokens: int
    total_tokens: int

    @classmethod
    def of(cls, texts: Sequence[str], counted: dict[str, int]) -> Self:
        sizes = [counted[text] if text in counted else tokens.count(text) for text in texts] or [0]
        thin = sum(text.startswith(prose.NEWCOMER) for text in texts)
        return cls(len(texts), thin, median_low(sizes), max(sizes), sum(sizes))


@dataclass(frozen=True)
class Plan:
    changes: list[Change]  # The commonest kinds of change come first, one of each in turn.
    removed: int  # Profiles of those who have opted out. Their text is not kept, or shown.
    sections: dict[str, SectionChanges]
    before: Profiles
    after: Profiles
    monthly_rows: dict[str, int]  # Added, changed and removed.


def plan(fleet: Fleet) -> Plan:
    """`fleet` is open for a dry run."""
    extraction.extract(fleet)
    held = {key: entry.stored_json for key, entry in fleet.manifest.entries.items()}
    write_back(fleet, TARGETS)

    before, after, removed = list[str](), list[str](), 0
    by_kind: dict[frozenset[tuple[str, str]], list[Change]] = defaultdict(list)
    months = Counter({"added": 0, "changed": 0, "removed": 0})
    for key, entry in fleet.manifest.entries.items():
        if entry.state not in ("user", "opted_out"):
            continue
        old = Stored.from_json(held[key])
        new = old if entry.stored_json == held[key] else Stored.from_json(entry.stored_json)
        if entry.state == "opted_out":
            removed += bool(old.row and not new.row)
            months["removed"] += 0 if new.copies else len(old.copies.get(MONTHS.name, ()))
            continue
        months.update(_month_changes(old, new))
        before += [old.row.profile_prose] if old.row else []
        after += [new.row.profile_prose] if new.row else []
        if new.row and (text := old.row.profile_prose if old.row else "") != new.row.profile_prose:
            change = Change(key, text, new.row.profile_prose)
            by_kind[frozenset(_section_changes(change))].append(change)

    tally = Counter[tuple[str, str]]()
    for kind, changes in by_kind.items():
        tally.update(dict.fromkeys(kind, len(changes)))
    in_turn = chain.from_iterable(zip_longest(*sorted(by_kind.values(), key=len, reverse=True)))
    counted = dict(fleet.warehouse["profiles"].read().select("profile_prose", "token_count").rows())
    return Plan(
        [change for change in in_turn if change],
        removed,
        {
            s.name: SectionChanges(*(tally[s.name, how] for how in ("gain", "lose", "reworded")))
            for s in SECTIONS
        },
        Profiles.of(before, counted),
        Profiles.of(after, counted),
        dict(months),
    )


def _section_changes(change: Change) -> Iterable[tuple[str, str]]:
    before, after = prose.split(change.before), prose.split(change.after)
    for name in before | after:
        if before.get(name) != after.get(name):
            yield (
                name,
                "gain" if name not in before else "lose" if name not in after else "reworded",
            )


def _month_changes(old: Stored, new: Stored) -> Iterable[str]:
    before, after = ({row[0]: row for row in s.copies.get(MONTHS.name, ())} for s in (old, new))
    for month in before | after:
        if before.get(month) != after.get(month):
            yield "added" if month not in before else "removed" if month not in after else "changed"
