"""Forces the interleaving of SQLite's WAL-reset bug on `empty_wal`, and prints the app's notes.

`python -m tests.sqlite.wal_reset FILE [unguarded]`. The bug needs a complete checkpoint, then a
second one that has read the WAL's header when another program commits. SQLite calls the file's
`xUnfetch` at just that point, so the app commits from there. The hook lasts for the process.
"""

import _sqlite3
import ctypes
import json
import sqlite3
import sys
from contextlib import closing

from amicus.sqlite import versions
from amicus.sqlite.connection import Connection
from tests.other_program import other_program

_INT, _POINTER = ctypes.c_int, ctypes.c_void_p
_OPEN = ctypes.CFUNCTYPE(_INT, _POINTER, _POINTER, _POINTER, _INT, _POINTER)
_UNFETCH = ctypes.CFUNCTYPE(_INT, _POINTER, ctypes.c_int64, _POINTER)
_OPEN_MAIN_DB = 0x100
_kept_alive = []
NO_HOOK = 77  # The exit code on a Python whose SQLite keeps its symbols to itself.


class _Vfs(ctypes.Structure):
    _fields_ = (("sizes", _INT * 3), ("other_fields", _POINTER * 3), ("open", _POINTER))


class _IoMethods(ctypes.Structure):
    _fields_ = (("version", _INT), ("other_methods", _POINTER * 17), ("unfetch", _UNFETCH))


def call_at_unfetch(action):
    library = ctypes.CDLL(getattr(_sqlite3, "__file__", None))
    if not (find := getattr(library, "sqlite3_vfs_find", None)):
        sys.exit(NO_HOOK)
    find.restype = ctypes.POINTER(_Vfs)
    vfs, methods = find(None).contents, _IoMethods()
    real_open = _OPEN(vfs.open)
    unfetch = _UNFETCH(lambda *_: action() or 0)  # Nothing is mapped, so there is nothing to undo.

    @_OPEN
    def hooked_open(vfs, name, file, flags, out_flags):
        code = real_open(vfs, name, file, flags, out_flags)
        if code == 0 and flags & _OPEN_MAIN_DB:
            table = _POINTER.from_address(file)
            ctypes.memmove(ctypes.byref(methods), table.value, ctypes.sizeof(methods))
            methods.unfetch = unfetch
            table.value = ctypes.addressof(methods)
        return code

    vfs.open = ctypes.cast(hooked_open, _POINTER)
    _kept_alive.extend([hooked_open, unfetch, methods])


def main(path, unguarded=False):
    if unguarded:
        versions.has_wal_reset_bug = lambda: False
    count = "UPDATE amicus_usage SET query_count = query_count + 1"
    waiting = []

    def before_statement(statement):
        if "TRUNCATE" in statement:
            app("BEGIN IMMEDIATE")
            waiting.extend([count, "COMMIT"])

    def commit():
        while waiting:
            app(waiting.pop(0))

    call_at_unfetch(commit)
    with other_program(path) as app, Connection(path) as connection:
        with connection.write() as con:
            con.set_trace_callback(before_statement)
        app("INSERT INTO amicus_usage VALUES ('2026-01-01', 0)")
        connection.empty_wal()
        commit()
        app("INSERT INTO user_notes (verse_ref, note_text) VALUES ('job 1', 'kept')")
        for _ in range(100):  # The WAL must outgrow what the first checkpoint copied.
            app(count)
    with closing(sqlite3.connect(path)) as con:
        print(json.dumps([text for (text,) in con.execute("SELECT note_text FROM user_notes")]))


if __name__ == "__main__":
    main(*sys.argv[1:])
