"""What a run would do. It takes the run's own steps, on a warehouse that is never committed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import Any, Self

from more_itertools import roundrobin

from amicus.engine.pipeline import Pipeline
from amicus.engine.tables import tables_of
from amicus.fleet import run
from amicus.fleet.extract import extract
from amicus.profile import cache, prose, tokens
from amicus.settings import Settings
from amicus.userfile.targets import MONTHS
from amicus.warehouse.store import Warehouse

_SECTION = ("gain", "lose", "reworded")
_MONTH = ("added", "removed", "changed")


@dataclass(frozen=True)
class Change:
    """One person's prose. It is empty where the file has none."""

    user_key: str
    before: str
    after: str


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
    sections: dict[str, dict[str, int]]  # By name: how many gain it, lose it or have it reworded.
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
    months = Counter(added=0, changed=0, removed=0)
    for key, old in held.items():
        new = warehouse.manifest[key].state.stored
        if warehouse.manifest[key].status == "opted_out":
            removed += bool(old.row and not new.row)
            months["removed"] += 0 if new.copies else len(old.copies.get(MONTHS.name, ()))
            continue
        was, now = ({row[0]: row for row in s.copies.get(MONTHS.name, ())} for s in (old, new))
        months.update(how for _, how in _differences(was, now, _MONTH))
        before += [old.row.profile_prose] if old.row else []
        after += [new.row.profile_prose] if new.row else []
        text = old.row.profile_prose if old.row else ""
        if new.row and text != new.row.profile_prose:
            kind = frozenset(_differences(cache.sentences(old), cache.sentences(new), _SECTION))
            by_kind[kind].append(Change(key, text, new.row.profile_prose))

    tally = Counter(how for kind, changes in by_kind.items() for _ in changes for how in kind)
    names = (*(section.name for section in pipeline.sections), *sorted(name for name, _ in tally))
    sections = {name: {how: tally[name, how] for how in _SECTION} for name in names}
    in_turn = list(roundrobin(*sorted(by_kind.values(), key=len, reverse=True)))
    return Plan(in_turn, removed, sections, Profiles.of(before), Profiles.of(after), dict(months))


def _differences(
    old: Mapping[str, Any] | None, new: Mapping[str, Any] | None, words: tuple[str, str, str]
) -> Iterator[tuple[str, str]]:
    """Give each key that came, went or changed, with the word for that."""
    if old is None or new is None:
        return  # The app's own prose, or an earlier format's, has no sections that we know.
    came, went, changed = words
    for key in {*old, *new}:
        if old.get(key) != new.get(key):
            yield key, came if key not in old else went if key not in new else changed
