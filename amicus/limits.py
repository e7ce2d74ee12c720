"""Stated limits, far above real use. Past one, we refuse at once and name it."""

import sys


def _room() -> float:
    """Return the share of the full limits that fits in this process's address space.

    The engines abort when they run out of it, so under `ulimit -v` a file is refused sooner.
    """
    if sys.platform == "win32":
        return 1
    import resource

    cap, _ = resource.getrlimit(resource.RLIMIT_AS)
    reserved, needed = 1.6e9, 3e9  # By the libraries and their threads, and for the largest file.
    return 1 if cap == resource.RLIM_INFINITY else min(max((cap - reserved) / needed, 0.02), 1)


LOCK_WAIT_SECONDS = 10.0
ROWS_PER_FILE = round(2_000_000 * _room())
EXTRACT_BYTES_PER_FILE = round(256 * _room()) * 2**20
VALUE_BYTES = 16 * 2**20  # Of one cell that a run reads.
MESSAGE_BYTES = 4 * 2**20
ID_CHARACTERS = 1_000
IMPORT_BYTES = 256 * 2**20  # Of JSON: for a zip, what its conversations unpack to.
IMPORT_NESTING = 64
REQUEST_BYTES = 8 * 2**20  # To the local page: room for the largest message, as JSON.
COPY_BYTES = 2**30  # Of a backup that is unpacked or copied to be read.
RUN_WAIT_SECONDS = 3_600.0  # For another run on the same source.
