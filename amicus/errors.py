"""Every expected failure. Messages are one line, and name ids, never a person's text."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class AmicusError(Exception):
    """Something the caller can understand and mend."""


class InvalidInputError(AmicusError, ValueError):
    """An argument or an imported record is not acceptable."""


class LimitError(InvalidInputError):
    """The input is past one of the limits in `amicus.limits`."""


class ExtensionError(InvalidInputError):
    """An extension failed on some people's rows. Everyone else can be computed without them."""

    def __init__(self, causes: dict[str, str]) -> None:
        super().__init__(causes)
        self.causes = causes  # By `user_key`.

    def __str__(self) -> str:
        return next(iter(self.causes.values()))


class NotFoundError(AmicusError, LookupError):
    """There is no thread with that id."""


class ConflictError(AmicusError):
    """The id is already taken by something else."""


class QuotaError(AmicusError):
    """The month's queries are used up."""


class FileError(AmicusError):
    """A file cannot be read or written."""

    def __init__(self, path: str | Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path = Path(path)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


class LockedError(FileError):
    """Another program held the file for longer than we wait."""


class NotAUserDatabaseError(FileError):
    """The file is SQLite, but has none of the app's tables."""


class UnmountedError(FileError):
    """So many of a source's users have gone that the folder is probably not all there."""

    def advised(self, remedy: str) -> str:
        return f"{self.cause} and nothing was changed; if they were meant to go, {remedy}"

    def __str__(self) -> str:
        return f"{self.path}: {self.advised('run again with --accept-removals')}"


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn a failure to write into one line that names the place and the cause."""
    try:
        yield
    except OSError as error:
        cause = str(error.strerror or error).lower()
        raise FileError(path, f"cannot be written: {cause}") from error
