"""The `amicus` command. Each subcommand lives in its own module and is imported when called."""

import io
import json
import logging
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from itertools import takewhile
from types import FrameType

import click

from amicus import home
from amicus.errors import AmicusError, FileError
from amicus.settings import SettingsError
from amicus.text import printable

log = logging.getLogger(__name__)

_COMMANDS = (
    *("demo", "run", "plan", "report", "sql", "dev", "serve", "user", "sources", "config"),
    *("init", "profile", "usage", "chats", "ui"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"amicus.cli.{cmd_name}").command
        return command


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))  # A warning may name a file.


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="amicus-pipeline")
def cli() -> None:
    """Study profiles, usage and conversations in Companion Study's user.db."""
    _remove_abandoned_copies()


def main(args: list[str] | None = None) -> int:
    """Run a command. Exit codes: 0 done, 1 something failed, 2 wrong call, 130 interrupted."""
    terminal = logging.StreamHandler()
    terminal.addFilter(_is_not_about_ctrl_c)
    terminal.setFormatter(_Printable("amicus: %(message)s"))
    logging.basicConfig(handlers=[terminal])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Its encoding may lack Hebrew or Greek.
    given = takewhile(lambda arg: arg != "--", sys.argv[1:] if args is None else args)
    fail = partial(_fail, as_json="--json" in given)
    try:
        with _sigterm_as_ctrl_c():
            return cli.main(args, prog_name="amicus", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        return fail(error.format_message(), error.exit_code)
    except click.Abort as error:
        interrupted = isinstance(error.__cause__, KeyboardInterrupt)
        return fail("interrupted", 130) if interrupted else fail("cancelled", 1)
    except SettingsError as error:
        return fail(str(error), 2)
    except (AmicusError, OSError) as error:
        return fail(str(error), 1)


@contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    """Let a command clean up. Left alone, SIGTERM kills at once, and does nothing to process 1."""

    def interrupt(number: int, frame: FrameType | None) -> None:
        # Whoever handles Ctrl-C just now, such as Dagster. A background job ignores it.
        handler = signal.getsignal(signal.SIGINT)
        (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)

    if threading.current_thread() is not threading.main_thread():  # No other gets signals.
        yield
        return
    before = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _remove_abandoned_copies() -> None:
    """A command that was killed may have left a copy of someone's whole file."""
    try:
        folder = home.copies()
    except FileError:  # It is another account's. A command that needs it will say so.
        return
    if any(folder.glob("*")):
        from amicus.userfile import copies

        try:
            copies.remove_abandoned()
        except OSError as error:
            log.warning("cannot look for abandoned copies in %s: %s", folder, error.strerror)


def _is_not_about_ctrl_c(record: logging.LogRecord) -> bool:
    """SQLAlchemy logs the traceback of an interrupt before it passes it on."""
    error = record.exc_info[1] if record.exc_info else None
    return error is None or isinstance(error, Exception)


def _fail(message: str, code: int, *, as_json: bool) -> int:
    print("amicus:", printable(message).replace("\n", " ").replace("\t", ""), file=sys.stderr)
    if as_json:
        print(json.dumps({"error": message}))
    return code
