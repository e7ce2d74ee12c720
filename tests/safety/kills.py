"""Killing workers inside write-back and migration, and looking at what each one leaves."""

import json
import pickle
import signal
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import cycle, islice
from random import Random

from amicus.engine import builtin
from amicus.settings import Settings
from amicus.sqlite.connection import Connection
from amicus.store import on_demand
from tests.helpers import NOW, ago, refresh
from tests.safety import files, victim


def first_run(path):
    return files.reader(path)


def old_schema(path):
    return files.without_amicus_tables(files.reader(path))


def later_run(path):
    user = files.reader(path)
    victim.write(path, update_for(path))
    return user.read("john", 1, at=ago(hours=1)).used("2026-12-19", 7)


def rollback_journal(path):
    user = files.reader(path)
    user.sql("PRAGMA journal_mode = DELETE")
    return user


SCENES = (first_run, old_schema, later_run, rollback_journal)


@dataclass
class Tally:
    landed: Counter = field(default_factory=Counter)  # By the stage that the victim reported.
    kinds: Counter = field(default_factory=Counter)
    left: Counter = field(default_factory=Counter)  # `old`, `new`, `mixed` or `corrupt`.
    mended: int = 0  # Files that the next run left as a run without a kill does.


def kill_workers(folder, scene, count, *, seed=0, atomic=True, kind=None):
    """Kill `count` workers, each on its own copy of a file, then run on all that they left."""
    original = scene(folder / "original" / "user.db").path
    update, spared = update_for(original), files.copy(original, folder / "spared.db")
    [(_, moments)] = _victims(update, atomic, [(spared, None)])
    moments = [moment for moment in moments if kind in (None, moment[0])]
    old, new = files.contents(original), files.contents(spared)
    assert old != new and not files.lost(old, new)

    tally, fatal = Tally(), list(_spread(moments, count, Random(seed)))
    killed = [files.copy(original, folder / "killed" / f"{n}.db") for n in range(len(fatal))]
    victims = _victims(update, atomic, list(zip(killed, fatal, strict=True)))
    for path, moment, death in zip(killed, fatal, victims, strict=True):
        assert death == [-signal.SIGKILL, [moment]]
        # On a copy, so that it is the next run that meets the hot journal or the torn WAL.
        seen = files.copy(path, folder / "seen" / path.name)
        tally.left[_state(seen, old, new)] += 1
        tally.kinds[moment[0]] += 1
        tally.landed[moment[2]] += 1

    assert refresh(folder / "killed", workers=1).report.failed == {}
    tally.mended = sum(_state(path, old, new) == "new" for path in killed)
    return tally


def update_for(path, as_of=NOW):
    """All that a run would write."""
    pipeline = builtin.load(Settings())
    with Connection(path) as connection:
        return on_demand.update(connection, pipeline, Settings(), as_of, pipeline.targets)


def _state(path, old, new):
    if files.integrity(path) != "ok":
        return "corrupt"
    found = files.contents(path)
    return "old" if found == old else "new" if found == new else "mixed"


def _spread(moments, count, rng):
    """Distinct moments, from each stage and kind in turn: most of them are steps of a migration."""
    groups = defaultdict(list)
    for moment in rng.sample(moments, len(moments)):
        groups[moment[0], moment[2]].append(moment)
    turns = islice(cycle(groups.values()), len(groups) * count)
    return islice((group.pop() for group in turns if group), count)


def _victims(*job):
    command = [sys.executable, "-m", victim.__name__]
    printed = subprocess.check_output(command, cwd=files.ROOT, input=pickle.dumps(job))
    return list(map(json.loads, printed.splitlines()))
