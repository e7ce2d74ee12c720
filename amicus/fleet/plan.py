"""What a run would do. It takes the run's own steps, on a warehouse that is never committed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import Self

from more_itertools import roundrobin

from amicus.engine.pipeline import Pipeline
from amicus.engine.tables import tables_of
from amicus.fleet import run
from amicus.fleet.extract import extract
from amicus.fleet.warehouse import Warehouse
from amicus.profile import cache, prose, tokens
from amicus.settings import Settings
from amicus.userfile.stored import Stored
from amicus.userfile.targets import MONTHS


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
    def of(cls, texts: Sequence[str]) -> Self:
        sizes = list(map(tokens.count, texts)) or [0]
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


def plan(warehouse: Warehouse, pipeline: Pipeline, settings: Settings) -> Plan:
    assert warehouse.dry_run
    extract(warehouse, pipeline, settings)
    held = {key: e.state.stored for key, e in warehouse.manifest.items() if e.can_be_written}
    run.build(warehouse, pipeline, settings, tables_of(pipeline))
    run.write(warehouse, pipeline, settings, pipeline.targets)

    before, after, removed = list[str](), list[str](), 0
    by_kind: dict[frozenset[tuple[str, str]], list[Change]] = defaultdict(list)
    months = Counter({"added": 0, "changed": 0, "removed": 0})
    for key, old in held.items():
        state = warehouse.manifest[key].state
        new = state.stored
        if state.opted_out:
            removed += bool(old.row and not new.row)
            months["removed"] += 0 if new.copies else len(old.copies.get(MONTHS.name, ()))
            continue
        months.update(_month_changes(old, new))
        before += [old.row.profile_prose] if old.row else []
        after += [new.row.profile_prose] if new.row else []
        if new.row and (text := old.row.profile_prose if old.row else "") != new.row.profile_prose:
            kind = frozenset(_section_changes(old, new))
            by_kind[kind].append(Change(key, text, new.row.profile_prose))

    tally = Counter(how for kind, changes in by_kind.items() for _ in changes for how in kind)
    sections = {
        name: SectionChanges(*(tally[name, how] for how in ("gain", "lose", "reworded")))
        for name in (*(s.name for s in pipeline.sections), *sorted(name for name, _ in tally))
    }
    in_turn = list(roundrobin(*sorted(by_kind.values(), key=len, reverse=True)))
    return Plan(in_turn, removed, sections, Profiles.of(before), Profiles.of(after), dict(months))


def _section_changes(old: Stored, new: Stored) -> Iterable[tuple[str, str]]:
    before, after = cache.sentences(old), cache.sentences(new)
    if before is None or after is None:
        return  # The app's own prose, or an earlier format's, has no sections that we know.
    for name in before | after:
        if before.get(name) != after.get(name):
            how = "gain" if name not in before else "lose" if name not in after else "reworded"
            yield name, how


def _month_changes(old: Stored, new: Stored) -> Iterable[str]:
    before, after = ({row[0]: row for row in s.copies.get(MONTHS.name, ())} for s in (old, new))
    for month in before | after:
        if before.get(month) != after.get(month):
            yield "added" if month not in before else "removed" if month not in after else "changed"
