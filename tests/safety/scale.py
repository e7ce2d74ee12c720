"""One run on a heavy user's file, times N: `python -m tests.safety.scale FILE` prints its cost."""

import json
import resource
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from tests.helpers import User, refresh
from tests.safety.files import ROOT

_AT = "datetime('2026-12-20', -(n % 900) || ' days')"
# The whole Bible, and years of daily study and questions.
HEAVY = {
    "reading_progress (book_id, chapter_num, completed_at)": (1_189, f"'psalms', n, {_AT}"),
    "study_session_events (session_id, event_type, panel_type, timestamp_ms)": (
        20_000,
        "1, 'panel_open', iif(n % 3, 'calvin', 'mac'), n",
    ),
    "user_notes (verse_ref, note_text, created_at)": (3_000, f"'ruth 1', hex(zeroblob(99)), {_AT}"),
    "amicus_threads (thread_id, title, created_at)": (1_000, f"n, 'Grace', {_AT}"),
    "amicus_messages (message_id, thread_id, role, content, created_at)": (
        6_000,
        f"n, (n + 5) / 6, iif(n % 2, 'user', 'assistant'), hex(zeroblob(300)), {_AT}",
    ),
}
ROWS = sum(count for count, _ in HEAVY.values())


def heavy_user(path, times):
    user = User(path)
    with closing(sqlite3.connect(path)) as con, con:
        for table, (count, values) in HEAVY.items():
            con.execute(
                "WITH RECURSIVE ns (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ns WHERE n < ?)"
                f" INSERT INTO {table} SELECT {values} FROM ns",
                (count * times,),
            )
    return user


def cost(path):
    """In a new process, so that the peak is this run's own."""
    command = [sys.executable, "-m", "tests.safety.scale", path]
    return json.loads(subprocess.check_output(command, cwd=ROOT))


def _peak_mib():
    # Linux carries `ru_maxrss` over from the parent.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


if __name__ == "__main__":
    started = time.perf_counter()
    failed = list(refresh(sys.argv[1]).report.failed.values())
    seconds = time.perf_counter() - started
    print(json.dumps({"seconds": seconds, "mib": _peak_mib(), "failed": failed}))
