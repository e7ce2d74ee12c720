"""What a run would do. It takes the run's own steps, on a warehouse that is never committed."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import Any, NamedTuple, Self

from more_itertools import roundrobin

from amicus.engine.pipeline import Pipeline
from amicus.engine.tables import tables_of
from amicus.fleet import run
from amicus.fleet.progress import Progress
from amicus.profile import cache, prose, tokens
from amicus.settings import Settings
from amicus.userfile.extract import FileState
from amicus.userfile.targets import MONTHS
from amicus.warehouse.store import Warehouse
from amicus.warehouse.tables import SNAPSHOTS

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


class _Held(NamedTuple):
    """One person's results."""

    prose: str | None
    sentences: dict[str, str] | None  # By section. None if we did not write the prose.
    months: dict[object, object]


_NOTHING = _Held(None, {}, {})


def plan(warehouse: Warehouse, pipeline: Pipeline, settings: Settings, progress: Progress) -> Plan:
    """Compare with what the files hold or, without write-back, with the warehouse's tables."""
    assert warehouse.dry_run
    stored = {} if settings.write_back else _in_tables(warehouse)
    run.refresh(warehouse, pipeline, settings, tables_of(pipeline).extracted, progress=progress)
    held = _in_files(warehouse) if settings.write_back else stored
    run.refresh(warehouse, pipeline, settings, read_files=False, progress=progress)
    results = _in_files(warehouse) if settings.write_back else _in_tables(warehouse)

    before, after, removed = list[str](), list[str](), 0
    by_kind: dict[frozenset[tuple[str, str]], list[Change]] = defaultdict(list)
    months = Counter(added=0, changed=0, removed=0)
    for key, file in warehouse.manifest.items():
        old, new = held.get(key, _NOTHING), results.get(key, _NOTHING)
        if file.status == "opted_out":
            removed += old.prose is not None and new.prose is None
            months["removed"] += len(old.months) - len(new.months)
        elif file.status == "user":
            months.update(how for _, how in _differences(old.months, new.months, _MONTH))
            before += [] if old.prose is None else [old.prose]
            after += [] if new.prose is None else [new.prose]
            if new.prose is not None and new.prose != (old.prose or ""):
                kind = frozenset(_differences(old.sentences, new.sentences, _SECTION))
                by_kind[kind].append(Change(key, old.prose or "", new.prose))

    tally = Counter(how for kind, changes in by_kind.items() for _ in changes for how in kind)
    names = (*(section.name for section in pipeline.sections), *sorted(name for name, _ in tally))
    sections = {name: {how: tally[name, how] for how in _SECTION} for name in names}
    in_turn = list(roundrobin(*sorted(by_kind.values(), key=len, reverse=True)))
    return Plan(in_turn, removed, sections, Profiles.of(before), Profiles.of(after), dict(months))


def _in_files(warehouse: Warehouse) -> dict[str, _Held]:
    held = {}
    for key, state_json, _ in warehouse.scan(SNAPSHOTS).collect().iter_rows():
        stored = FileState.from_json(state_json).stored
        # Of someone who has opted out we keep only how many rows there are, so those are numbered.
        rows = enumerate(stored.rows.get(MONTHS.name, ()))
        months: dict[object, object] = {row[0] if row else place: row for place, row in rows}
        text = stored.row.profile_prose if stored.row else None
        held[key] = _Held(text, cache.sentences(stored), months)
    return held


def _in_tables(warehouse: Warehouse) -> dict[str, _Held]:
    if not (warehouse.has("profiles") and warehouse.has(MONTHS.made_from)):
        return {}
    months = warehouse.scan(MONTHS.made_from).collect().rows_by_key("user_key")
    profiles = warehouse.scan("profiles").collect().iter_rows(named=True)
    held = {}
    for row in profiles:
        key, text, spans = row["user_key"], row["profile_prose"], row.get("spans_json")
        sentences = spans and {name: text[slice(*at)] for name, at in json.loads(spans).items()}
        held[key] = _Held(text, sentences, {month[0]: month for month in months.get(key, ())})
    return held


def _differences(
    old: Mapping[Any, Any] | None, new: Mapping[Any, Any] | None, words: tuple[str, str, str]
) -> Iterator[tuple[Any, str]]:
    """Give each key that came, went or changed, with the word for that."""
    if old is None or new is None:
        return  # The app's own prose, or an earlier format's, has no sections that we know.
    came, went, changed = words
    for key in {*old, *new}:
        if old.get(key) != new.get(key):
            yield key, came if key not in old else went if key not in new else changed
