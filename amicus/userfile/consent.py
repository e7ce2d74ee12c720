"""Whether the person lets Amicus learn from their history."""

import os
import sqlite3
from typing import Literal

from amicus.errors import FileError, InvalidInputError

Consent = Literal["given", "never_given", "turned_off"]

_YES, _NO = ("1", "true", "yes", "on"), ("", "0", "false", "no", "off")
_PREFERENCES = """
SELECT CAST(key AS TEXT), CAST(value AS TEXT) FROM user_preferences
WHERE key IN ('amicusEnabled', 'amicus_opt_in_accepted_at')"""


def read_consent(con: sqlite3.Connection, path: str, tables: set[str]) -> Consent:
    """Needs a connection that gives text as bytes."""
    try:
        found = dict(con.execute(_PREFERENCES)) if "user_preferences" in tables else {}
    except sqlite3.OperationalError as error:
        if (column := str(error).removeprefix("no such column: ")) == str(error):
            raise
        raise FileError(path, f"table user_preferences has no column {column}") from None
    if found.get(b"amicusEnabled") == b"0":
        return "turned_off"
    return "given" if found.get(b"amicus_opt_in_accepted_at") else "never_given"


def opt_in_is_required(asked: bool) -> bool:
    """`AMICUS_REQUIRE_OPT_IN` holds for every way in, and no argument loosens it."""
    value = os.environ.get("AMICUS_REQUIRE_OPT_IN", "").strip()
    if value.lower() not in (*_YES, *_NO):
        raise InvalidInputError(f"AMICUS_REQUIRE_OPT_IN must be true or false, not {value!r}")
    return asked or value.lower() in _YES


def is_opted_out(consent: Consent, require_opt_in: bool) -> bool:
    return consent == "turned_off" or (require_opt_in and consent == "never_given")
