"""A stand-in for the app in a process of its own, and a look at a file's bytes from outside."""

import json
import subprocess
import sys
from contextlib import contextmanager

_APP = """
import json, sqlite3, sys
con = sqlite3.connect(sys.argv[1], timeout=0, isolation_level=None)
con.execute("PRAGMA foreign_keys = ON")
con.execute("PRAGMA secure_delete = OFF")
for line in sys.stdin:
    try:
        print(json.dumps(con.execute(json.loads(line)).fetchall()), flush=True)
    except sqlite3.Error as error:
        print(json.dumps(str(error)), flush=True)
con.close()
"""


@contextmanager
def other_program(path):
    """Has the file open with the app's settings. Gives a function that runs one statement."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-S", "-c", _APP, path], **pipes) as process:

        def run(statement):
            print(json.dumps(statement), file=process.stdin, flush=True)
            rows = json.loads(process.stdout.readline())
            assert isinstance(rows, list), rows
            return rows

        run("SELECT count(*) FROM sqlite_master")
        yield run


def on_disk(path):
    """The file and what lies beside it. Closing a handle here would drop SQLite's locks."""
    return subprocess.check_output(["cat", *sorted(path.parent.glob(f"{path.name}*"))])
