"""Runs that get a Ctrl-C: `python -m tests.safety.interrupting MOMENT,... COMMAND...`.

For each moment it runs the command, and prints how that ended. A moment is the dotted name of a
function, at whose first call the whole process group gets SIGINT, as from a terminal. With `+` at
its end the signal comes a little later, so that it finds the function at work or waiting.
"""

import json
import multiprocessing
import os
import pkgutil
import signal
import sys
from contextlib import redirect_stderr
from io import StringIO
from multiprocessing.connection import wait
from pathlib import Path
from threading import Timer

import pytest

from amicus.cli import main
from amicus.warehouse.lock import is_claimed
from tests.helpers import folder_for


def interrupted(moment, command):
    name = moment.removesuffix("+")
    function, press = pkgutil.resolve_name(name), Timer(0.3, os.killpg, (0, signal.SIGINT))

    def first_call(*args, **options):
        patch.undo()
        if name == moment:
            os.killpg(0, signal.SIGINT)
        else:
            press.start()
        return function(*args, **options)

    with pytest.MonkeyPatch.context() as patch, redirect_stderr(StringIO()) as err:
        patch.setattr(name, first_call)
        code = main(command)
    press.cancel()
    return {
        "code": code,
        "said": err.getvalue().strip(),
        "locked": is_claimed(folder_for(Path(command[1]))),
        # A Ctrl-C may cut short the wait for workers that have been told to end.
        "workers": sum(not wait([p.sentinel], 10) for p in multiprocessing.active_children()),
    }


if __name__ == "__main__":
    for moment in sys.argv[1].split(","):
        print(json.dumps([moment, interrupted(moment, sys.argv[2:])]), flush=True)
