"""The `amicus` command. Each subcommand lives in its own module and is imported when called."""

import io
import logging
import sys
from importlib import import_module

import click

from amicus.errors import AmicusError
from amicus.text import printable

_COMMANDS = ("demo", "run", "dev", "init", "profile", "usage", "chats", "ui")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"amicus.cli.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="amicus-pipeline")
def cli() -> None:
    """Study profiles, usage and conversations in Companion Study's user.db."""


def main(args: list[str] | None = None) -> int:
    """Run a command. Exit codes: 0 done, 1 something failed, 2 wrong call, 130 interrupted."""
    logging.basicConfig(format="amicus: %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Its encoding may lack Hebrew or Greek.
    try:
        return cli.main(args, prog_name="amicus", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        return _fail(error.format_message(), error.exit_code)
    except click.Abort as error:
        interrupted = isinstance(error.__cause__, KeyboardInterrupt)
        return _fail("interrupted", 130) if interrupted else _fail("cancelled", 1)
    except (AmicusError, OSError) as error:
        return _fail(str(error), 1)


def _fail(message: str, code: int) -> int:
    print("amicus:", printable(message).replace("\n", " ").replace("\t", ""), file=sys.stderr)
    return code
