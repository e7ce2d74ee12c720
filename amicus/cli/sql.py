import json
import math
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from itertools import groupby
from operator import itemgetter
from typing import Any

import click

from amicus import times
from amicus.cli import options
from amicus.cli.output import print_json, print_table, say, say_wrapped
from amicus.settings import load_settings
from amicus.text import one_line, printable

_MOST_ROWS_ON_A_TERMINAL = 200


@click.command("sql")
@options.source
@click.option(
    "--query",
    "-q",
    metavar="SQL",
    help="One DuckDB query, in which $as_of is the last run's time.  [default: list the tables]",
)
@options.together(options.config, options.warehouse, options.as_json)
def command(query: str | None, as_json: bool, **given: Any) -> None:
    """Query PATH's warehouse, in which each table is a view. Nothing is changed.

    It prints a table on a terminal, and tab-separated lines elsewhere.
    """
    from amicus.admin import querying

    columns, rows = querying.run(
        load_settings(**given), querying.COLUMNS if query is None else query
    )
    if as_json:
        print_json([dict(zip(columns, _plain(row), strict=True)) for row in rows])
    elif query is None:
        for table, found in groupby(rows, itemgetter(0)):
            say(table, bold=True)
            say_wrapped(one_line(", ".join(f"{name} {kind}" for _, name, kind in found)))
    else:
        _print_rows([_cell(name) for name in columns], rows)


def _print_rows(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if not sys.stdout.isatty():
        for row in (headers, *rows):
            print(*map(_cell, row), sep="\t")
        return
    shown = rows[:_MOST_ROWS_ON_A_TERMINAL]
    print_table(headers, ([v if type(v) is int else _cell(v) for v in row] for row in shown))
    if len(shown) < len(rows):
        say(f"These are {len(shown)} of {len(rows):,} rows. A pipe or --json gets all.", err=True)


def _cell(value: object) -> str:
    plain = _plain(value)
    text = plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
    return printable(text).replace("\t", "\\t").replace("\n", "\\n")


def _plain(value: object) -> Any:
    """Turn one of DuckDB's values into one that JSON has."""
    match value:
        case float() if not math.isfinite(value):
            return None
        case None | int() | float() | str():
            return value
        case Decimal():
            return int(value) if value == int(value) else float(value)
        case datetime():
            return times.to_iso(value.replace(tzinfo=value.tzinfo or UTC))
        case list() | tuple():
            return [_plain(item) for item in value]
        case dict():
            return {str(key): _plain(item) for key, item in value.items()}
    return str(value)
