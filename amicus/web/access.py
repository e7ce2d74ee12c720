"""The tokens that keep other accounts on this computer away from our servers.

The fleet's token opens every file. A page's token is derived from it, and opens one.
Neither is put in a cookie: a browser sends a host's cookies to every port, whoever listens there.
"""

import hmac
import os
import re
import secrets
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from amicus import home
from amicus.errors import FileError, InvalidInputError

_FITS_A_HEADER = re.compile(r"[!-~]+")
_REMEDY = "delete it, and a new token is made"


def load_token() -> str:
    """The fleet's: `AMICUS_TOKEN`, or else the one in AMICUS_HOME, which the first call makes."""
    if token := os.environ.get("AMICUS_TOKEN", "").strip():
        if not _FITS_A_HEADER.fullmatch(token):
            raise InvalidInputError("AMICUS_TOKEN must be printable ASCII, without spaces")
        return token
    path = home.private_folder(home.root()) / "token"
    try:
        if not path.exists():
            _create(path)
        return _read(path)
    except OSError as error:
        raise FileError(path, f"{str(error.strerror).lower()}; or set AMICUS_TOKEN") from error


def page_token(fleet_token: str, file_key: str) -> str:
    """Opens the page of one file. Neither the fleet's token nor another page's follows from it."""
    return hmac.new(fleet_token.encode(), f"page:{file_key}".encode(), "sha256").hexdigest()


def _create(path: Path) -> None:
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:  # For its owner alone.
        print(secrets.token_urlsafe(32), file=draft, flush=True)
        os.fsync(draft.fileno())
        # A link appears whole and replaces nothing, so servers that start together agree.
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)


def _read(path: Path) -> str:
    if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        raise FileError(path, f"is open to other accounts; {_REMEDY}")
    if not _FITS_A_HEADER.fullmatch(token := path.read_text("utf-8-sig", "replace").strip()):
        raise FileError(path, f"does not hold a token; {_REMEDY}")
    return token
