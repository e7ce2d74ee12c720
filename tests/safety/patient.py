"""The command, with workers that wait long for a locked file, so that a test can stop them there.

Run it as `python -m tests.safety.patient`. Each worker imports it again.
"""

import sys

from amicus.cli import main
from amicus.sqlite import locks

_attempts = locks.attempts
locks.attempts = lambda timeout, *pause: _attempts(120, *pause)

if __name__ == "__main__":
    sys.exit(main())
