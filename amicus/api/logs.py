"""The server's log. It outlives people's deletions, so it holds no key, token or person's words."""

import logging
import re
import time
import traceback

from amicus.text import printable

log = logging.getLogger("amicus.api")

_FRAMES = 12  # The innermost. Those before them are the framework's.
_PLACEHOLDER = re.compile(r"%[\d.]*[a-z]")


class _Anonymous(logging.Formatter):
    """Leaves the values out of other loggers' messages, where they name files and rows."""

    def format(self, record: logging.LogRecord) -> str:
        if record.name == log.name:
            message = record.getMessage()
        else:
            message = _PLACEHOLDER.sub("...", str(record.msg))
        moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        return f"{moment} {record.levelname} {printable(message)}"


def send_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Anonymous())
    logging.basicConfig(handlers=[handler], force=True)
    log.setLevel(logging.INFO)


def log_fault(error: BaseException) -> None:
    """Log where an unexpected error was raised. Its message may quote anything, so it stays out."""
    frames = "".join(traceback.format_tb(error.__traceback__, -_FRAMES))
    log.error("%s was raised at:\n%s", type(error).__name__, frames.rstrip())
