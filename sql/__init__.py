"""The pipeline's queries and our migrations, one to a file."""

from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent


@cache
def read(name: str) -> str:
    """The text of a query, named by its path without `.sql`: `signals/current_focus`."""
    return (ROOT / f"{name}.sql").read_text(encoding="utf-8")
