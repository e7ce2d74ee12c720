"""Study profiles, usage and conversations in Companion Study's user.db.

What is named here is the public API. Importing it loads none of Dagster, DuckDB or Polars.
"""

from amicus.database import Database, open
from amicus.errors import (
    AmicusError,
    ConflictError,
    FileError,
    InvalidInputError,
    LimitError,
    LockedError,
    NotFoundError,
)
from amicus.usage import MonthlyUsage

__all__ = [
    "AmicusError",
    "ConflictError",
    "Database",
    "FileError",
    "InvalidInputError",
    "LimitError",
    "LockedError",
    "MonthlyUsage",
    "NotFoundError",
    "open",
]
