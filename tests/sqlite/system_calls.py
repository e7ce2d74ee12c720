"""Standing between SQLite and the system, by the means that SQLite offers for its own tests."""

import _sqlite3
import ctypes
from contextlib import contextmanager

INT, LONG, POINTER = ctypes.c_int, ctypes.c_int64, ctypes.c_void_p


class _Vfs(ctypes.Structure):
    """`sqlite3_vfs`, as far as the two methods that get and set a system call."""

    _fields_ = (
        ("sizes", INT * 3),
        ("other_fields", POINTER * 16),
        ("set_call", ctypes.CFUNCTYPE(INT, POINTER, ctypes.c_char_p, POINTER)),
        ("get_call", ctypes.CFUNCTYPE(POINTER, POINTER, ctypes.c_char_p)),
    )


@contextmanager
def replaced(name, types, wrap):
    """Have SQLite call `wrap(the real call)` instead. `types` starts with that of the result.

    Gives False if this SQLite has no such call, or keeps its symbols to itself.
    """
    find = getattr(ctypes.CDLL(getattr(_sqlite3, "__file__", None)), "sqlite3_vfs_find", None)
    if find:
        find.restype = ctypes.POINTER(_Vfs)
    if not (find and (vfs := find(None)) and (real := vfs.contents.get_call(vfs, name))):
        yield False
        return
    prototype = ctypes.CFUNCTYPE(*types)
    stand_in = prototype(wrap(prototype(real)))
    vfs.contents.set_call(vfs, name, stand_in)
    try:
        yield True
    finally:
        vfs.contents.set_call(vfs, name, real)
