"""Printing. People's text goes through here, so it is never markup and never a control code."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

import click

from amicus.store.documents import to_json
from amicus.text import one_line, printable


def say(text: str = "", *, bold: bool = False, err: bool = False) -> None:
    click.secho(printable(text), bold=bold or None, err=err)


def say_wrapped(line: str) -> None:
    """Wrapped at words on a terminal, and left as one line for a pipe."""
    width = min(shutil.get_terminal_size().columns, 100)
    say(textwrap.fill(line, width, break_on_hyphens=False) if sys.stdout.isatty() else line)


def warn_of_later_activity(where: str) -> None:
    say(
        f"warning: there is activity after --as-of in {where}. This judges today's rows by that"
        " date, and is not what was sent then.",
        err=True,
    )


def print_json(value: object) -> None:
    click.echo(to_json(value))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, numbers to the right. A long cell wraps, and is never cut."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    body = list(rows)
    table = Table(box=None, pad_edge=False)
    for index, header in enumerate(headers):
        numeric = all(isinstance(row[index], int) for row in body)
        table.add_column(Text(header), justify="right" if numeric else "left", overflow="fold")
    for row in body:
        table.add_row(*(Text(one_line(printable(str(cell)))) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # One row a line, for grep.
    console.print(table)
