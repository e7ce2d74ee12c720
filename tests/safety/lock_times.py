"""Timing our locks on people's files, at the calls to sqlite3 that take them and give them up."""

import sqlite3
import time
from contextlib import contextmanager
from functools import partial

import pytest

_TAKING = ("BEGIN IMMEDIATE", "PRAGMA wal_checkpoint(TRUNCATE)")


@contextmanager
def recorded():
    """A list of the seconds for which this process has kept other writers out, lock by lock."""
    holds = []

    class Timed(sqlite3.Connection):
        taken = None
        is_exclusive = False  # The lock then outlasts its transaction.

        def execute(self, statement, *params):
            asked = time.perf_counter()
            cursor = super().execute(statement, *params)
            if statement in _TAKING:
                self.taken = self.taken or asked
            if "locking_mode" in statement:
                self.is_exclusive = statement.endswith("EXCLUSIVE")
            else:
                self._note_release()
            return cursor

        def rollback(self):
            super().rollback()
            self._note_release()

        def _note_release(self):
            if self.taken and not (self.in_transaction or self.is_exclusive):
                holds.append(time.perf_counter() - self.taken)
                self.taken = None

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Timed))
        yield holds
