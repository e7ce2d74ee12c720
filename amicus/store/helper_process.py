"""A second Python process, in which functions are called one at a time."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec, TypeVar, cast

from amicus.errors import AmicusError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class HelperProcess:
    """It is started at the first call, and again if it has died. It ends when its pipe closes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self.stop)

    def call(
        self,
        function: Callable[_Arguments, _Result],
        /,
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> _Result:
        """Call a function that can be pickled. An `AmicusError` of its is raised here."""
        # Pickled twice, so that the helper can refuse a question and still read the next one.
        question = pickle.dumps((function, args, kwargs))
        with self._lock:
            if not self._process or self._process.poll() is not None:
                self.stop()
                self._process = _start()
            process = self._process
            assert process.stdin and process.stdout
            try:
                pickle.dump(question, process.stdin)
                process.stdin.flush()
                result = pickle.load(process.stdout)
            except BaseException as error:
                self.stop()  # Or its late answer would go to the next caller.
                if isinstance(error, EOFError | BrokenPipeError | pickle.UnpicklingError):
                    cause = f"the process that computes profiles ended with {process.returncode}"
                    raise AmicusError(cause) from error
                raise
        if isinstance(result, AmicusError):
            raise result
        return cast(_Result, result)

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:  # Closing flushes what it never read.
                process.kill()


def serve() -> None:
    """Answer calls, as the helper, until the pipe is closed."""
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        question = pickle.load(sys.stdin.buffer)
        try:
            function, args, kwargs = pickle.loads(question)
            result = function(*args, **kwargs)
        except AmicusError as error:
            result = error
        pickle.dump(result, answers)
        answers.flush()


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        start_new_session=True,  # Ctrl-C is the caller's to handle.
    )
