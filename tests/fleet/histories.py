"""Seeded things that happen to a small fleet between runs."""

import random
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import amicus
from tests.fleet.conftest import CONSENTED, TABLES
from tests.helpers import NOW, User, refresh
from tests.jobs import materialize

_KILLED = """
import os, signal, sys
from tests.helpers import refresh

source, as_of, moment = sys.argv[1:]
seen = []
def audit(event, args):
    if event in ("os.rename", "sqlite3.connect"):
        seen.append(os.path.basename(args[event == "os.rename"]))
        if moment in (str(len(seen)), seen[-1]):
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(audit)
refresh(source, as_of, accept_removals=True)
"""
_RULES = (
    "",
    "focus_days = 7",
    "deep_opens = 3\nmax_tokens = 40",
    "optional_sections = ['annotations']",
)


def is_killed(source, as_of, moment):
    """Start a run that dies just before it puts a table in place or opens a user.db.

    `moment` counts those, or is the name of the file.
    """
    command = [sys.executable, "-c", _KILLED, source, str(as_of), str(moment)]
    code = subprocess.run(command, cwd=Path(__file__).parents[2]).returncode
    assert code in (0, -9)
    return code == -9


class History:
    def __init__(self, folder, seed):
        # Early enough that the clock stays behind the real one.
        self.rng, self.clock = random.Random(seed), NOW - timedelta(days=60)
        self.source, self.rules = folder / "source", folder / "rules.toml"
        self.rules.write_text("")
        for name in "abcd":
            self.reads(User(self.source / f"{name}.db"))

    def run(self, source):
        return refresh(source, self.clock, rules=self.rules, accept_removals=True)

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
            lambda user: user.prefers(*CONSENTED),
            lambda user: user.journey("Exile", self.some_time(), None),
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
        name = self.rng.choice([*TABLES, *["partner_profile_cache", "amicus_usage_monthly"] * 4])
        as_of = self.rng.choice([None, self.clock, self.clock - timedelta(days=20)])
        app_compat = self.rng.choice([None, None, True, False])
        materialize(
            self.source, name, as_of, app_compat=app_compat, accept_removals=True, reset=["rules"]
        )

    def one_user(self, user):
        later = self.clock + timedelta(days=self.rng.choice([0, 3]))
        refresh(self.source, later, user=user.path.name, accept_removals=True)

    def killed_run(self, user):
        """It has a change to take in."""
        self.reads(user)
        moments = (self.rng.randint(1, 20), "metadata.json")  # A short run lacks the first.
        assert any(is_killed(self.source, self.clock, moment) for moment in moments)
