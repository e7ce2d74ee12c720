"""A SQLite that takes open file description locks, as Apple's is reported to, emulated on Linux."""

import ctypes
import fcntl
import struct
import sys

import pytest

from amicus.sqlite.connection import Connection
from amicus.sqlite.presence import is_open_elsewhere
from tests.helpers import refresh
from tests.other_program import other_program
from tests.sqlite.system_calls import INT, POINTER, replaced

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it has Linux's struct flock")

PID_OFFSET = 24  # In `struct flock`.


@pytest.fixture(autouse=True)
def ofd_locks():
    commands = {fcntl.F_SETLK: fcntl.F_OFD_SETLK, fcntl.F_GETLK: fcntl.F_OFD_GETLK}

    def with_ofd_locks(real):
        def call(descriptor, command, lock):
            if command in commands:
                ctypes.c_int.from_address(lock + PID_OFFSET).value = 0  # They have no process.
            return real(descriptor, commands.get(command, command), lock)

        return call

    with replaced(b"fcntl", (INT, INT, INT, POINTER), with_ofd_locks) as is_replaced:
        if not is_replaced:
            pytest.skip("this Python's SQLite cannot be hooked")
        yield


def test_our_own_locks_do_not_count_though_the_usual_question_shows_them(user):
    with Connection.to_user_file(user.path) as one, Connection.to_user_file(user.path) as two:
        with user.path.open("rb") as file:  # Closing it drops no lock of this kind.
            answer = fcntl.fcntl(file, fcntl.F_GETLK, struct.pack("h30x", fcntl.F_WRLCK))
        assert struct.unpack("h30x", answer) == (fcntl.F_RDLCK,)

        asked = one.is_open_elsewhere, two.is_open_elsewhere, lambda: is_open_elsewhere(one.path)
        assert [ask() for ask in asked] == [False] * 3
        with other_program(user.path):
            assert [ask() for ask in asked] == [True] * 3


def test_a_run_writes_a_file_once_no_other_program_has_it(user):
    user.read("job", 1)
    with other_program(user.path):
        assert refresh(user.path).report.deferred == {"user.db": "in_use"}

    report = refresh(user.path).report

    assert (list(report.written), report.deferred) == (["user.db"], {})
    assert "Studied 1 chapter" in user.cached()[0]
