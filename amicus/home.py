"""AMICUS_HOME: where working data, the demo and the Dagster instance live."""

import hashlib
import os
import shlex
from pathlib import Path

import platformdirs

from amicus.errors import FileError


def expanded(path: str | os.PathLike[str]) -> Path:
    """Expand a leading `~` as a shell would. `./~` and an unknown `~name` stay as they are."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 - pathlib drops the `./` first


def root() -> Path:
    configured = os.environ.get("AMICUS_HOME") or platformdirs.user_data_dir("amicus", False)
    return _unless_anothers(expanded(configured).resolve(), "sources")


def sources() -> Path:
    return root() / "sources"


def source_id(source: Path) -> str:
    """Name the folder of a source that was given no name, by its absolute path."""
    return hashlib.sha256(os.fsencode(source)).hexdigest()[:16]


def erasures() -> Path:
    return root() / "erasures"


def copies() -> Path:
    return root() / "copies"


def demo() -> Path:
    return root() / "demo"


def dagster() -> Path:
    """A DAGSTER_HOME that is set is respected."""
    if configured := os.environ.get("DAGSTER_HOME"):
        return _unless_anothers(expanded(configured).resolve(), "history")
    return root() / "dagster"


def private_folder(path: Path) -> Path:
    """Make `path`, and any missing parent, readable by its owner alone."""
    if not path.is_dir():
        private_folder(path.parent)
        try:
            path.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            cause = f"cannot make this folder: {str(error.strerror).lower()}"
            raise FileError(path, cause) from error
    return path


def _unless_anothers(folder: Path, made_by_a_run: str) -> Path:
    """Refuse root in another account's folder: that account could not read what root wrote there.

    The folder belongs to whoever has run in it, and before any run, to its owner.
    """
    if os.name != "posix" or os.geteuid() != 0:
        return folder
    place = next(filter(Path.exists, (folder / made_by_a_run, folder)), None)
    if not place or not (uid := place.stat().st_uid):
        return folder
    try:
        account = place.owner()
    except KeyError:  # It has no name here, as is usual in a container.
        account = f"#{uid}"
    raise FileError(
        folder,
        f"belongs to the account {account}, which could not read what root writes there;"
        f" run this as that account, as with `sudo -u {shlex.quote(account)}`",
    )
