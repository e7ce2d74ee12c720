"""Whether the person lets Amicus learn from their history."""

import sqlite3
from typing import Literal

from amicus.errors import FileError

Consent = Literal["given", "never_given", "turned_off"]

_PREFERENCES = """
SELECT CAST(key AS TEXT), CAST(value AS TEXT) FROM user_preferences
WHERE key IN ('amicusEnabled', 'amicus_opt_in_accepted_at')"""


def read_consent(con: sqlite3.Connection, path: str, tables: set[str]) -> Consent:
    """Read the two preferences, on a connection that gives text as bytes."""
    try:
        found = dict(con.execute(_PREFERENCES)) if "user_preferences" in tables else {}
    except sqlite3.OperationalError as error:
        if (column := str(error).removeprefix("no such column: ")) == str(error):
            raise
        raise FileError(path, f"table user_preferences has no column {column}") from None
    if found.get(b"amicusEnabled") == b"0":
        return "turned_off"
    return "given" if found.get(b"amicus_opt_in_accepted_at") else "never_given"


def is_opted_out(consent: Consent, require_opt_in: bool) -> bool:
    return consent == "turned_off" or (require_opt_in and consent == "never_given")
