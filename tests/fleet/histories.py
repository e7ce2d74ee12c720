"""Seeded things that happen to a small fleet between runs."""

import random
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import amicus
from amicus.engine.steps import STEPS
from tests.helpers import NOW, User
from tests.jobs import launch, regenerate

_KILLED = """
import os, signal, sys
from amicus.fleet import batches, warehouse
from tests.helpers import refresh

left = int(sys.argv[3])
def fatal(step):
    def counted(*args):
        global left
        if (left := left - 1) < 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return step(*args)
    return counted
os.fsync, batches.publish = fatal(os.fsync), fatal(batches.publish)
refresh(sys.argv[1], sys.argv[2])
"""
_RULES = (
    "",
    "focus_days = 7",
    "deep_opens = 3\nmax_tokens = 40",
    "optional_sections = ['annotations']",
)


class History:
    def __init__(self, folder, seed):
        self.rng, self.clock, self.kills = random.Random(seed), NOW, 0
        self.source, self.rules = folder / "source", folder / "rules.toml"
        self.rules.write_text("")
        for name in "abcd":
            self.reads(User(self.source / f"{name}.db"))

    def happen(self, *events):
        for event in events:
            event(User(self.source / f"{self.rng.choice('abcd')}.db"))

    def edits(self):
        return [
            self.reads,
            lambda user: user.sql("DELETE FROM reading_progress WHERE chapter_num < 3"),
            lambda user: user.opened("calvin", 6).used(
                self.some_time()[:10], self.rng.randrange(5)
            ),
            lambda user: user.thread(self.some_time(), "user", "assistant", cites=["moo"]),
            lambda user: user.sql("DELETE FROM amicus_threads"),
            lambda user: user.insert("bookmarks", *({"verse_ref": f"job 1:{n}"} for n in range(6))),
            lambda user: user.read("tobit", 1).read("job", 9, at="yesterday"),
            lambda user: user.prefers("amicusEnabled", self.rng.choice("01")),
            lambda user: user.sql("UPDATE partner_profile_cache SET profile_prose = 'The app''s.'"),
            lambda user: user.path.unlink(),
            lambda user: self.on_demand(user, "clear"),
            lambda user: self.on_demand(user, "generate", False, self.clock + timedelta(days=2)),
            lambda user: self.on_demand(user, "hide", "baseline", self.clock),
            lambda user: self.on_demand(user, "set_app_compat", True, self.clock),
            lambda user: self.rules.write_text(self.rng.choice(_RULES)),
        ]

    def tick(self):
        self.clock += timedelta(hours=self.rng.choice([0, 0, 1, 5, 23, 170, -2, -30]))

    def some_time(self):
        return str(self.clock - timedelta(hours=self.rng.choice([-30, 0, 20, 300, 330, 715, 2000])))

    def reads(self, user):
        user.read(
            self.rng.choice(["job", "acts"]), *self.rng.sample(range(6), 3), at=self.some_time()
        )

    def on_demand(self, user, verb, *args):
        with amicus.open(user.path) as db:
            getattr(db.profile, verb)(*args)

    def lone_asset(self, user):
        names = [
            self.rng.choice(
                [*STEPS, "raw_bookmarks", "partner_profile_cache", "amicus_usage_monthly"]
            )
        ]
        as_of = self.rng.choice([None, self.clock, self.clock - timedelta(days=20)])
        assert launch(self.source, as_of, assets=names).success

    def one_user(self, user):
        later = self.clock + timedelta(days=self.rng.choice([0, 3]))
        assert regenerate(self.source, user=user.path.name, as_of=str(later)).success

    def killed_run(self, user):
        """It dies as it stores a table or writes a file, with a change to take in."""
        self.reads(user)
        point = self.rng.randrange(50)
        command = [sys.executable, "-c", _KILLED, self.source, str(self.clock), str(point)]
        code = subprocess.run(command, cwd=Path(__file__).parents[2]).returncode
        assert code in (0, -9)
        self.kills += code == -9
