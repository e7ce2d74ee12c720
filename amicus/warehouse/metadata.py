"""`metadata.json`: a warehouse's revision, and the revision at which each table was built."""

import json
import tempfile
import zlib
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

FILE = "metadata.json"


@dataclass
class Metadata:
    revision: int = 0  # Each change to the users, the pipeline or their time increments it.
    # The latest extraction.
    source: str = ""
    run_id: str = ""  # Dagster's, if it made the extraction.
    read_at: int = 0  # When it began, in epoch seconds by the real clock.
    read_with: str = ""  # A digest of the code and the settings that decide what is read.
    users_before: int = 0
    passed_over: int = 0
    archives: int = 0
    # What the tables at `revision` are computed for.
    as_of: int = 0
    version: str = ""
    tables: dict[str, tuple[int, str]] = field(default_factory=dict)  # Revision, and checksum.

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(self.as_of, UTC)

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        return cls(**{each.name: values[each.name] for each in fields(cls) if each.name in values})


def read(folder: Path) -> Metadata | None:
    """None if the file is missing or damaged. Then no table counts as current."""
    try:
        values = json.loads((folder / FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    is_sound = isinstance(values, dict) and values.pop("checksum", None) == _checksum(values)
    return Metadata.of(values) if is_sound else None


def write(metadata: Metadata, folder: Path) -> Path:
    """Write it to a new file in `folder`."""
    values = asdict(metadata)
    with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as file:
        json.dump(values | {"checksum": _checksum(values)}, file)
    return Path(file.name)


def _checksum(values: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(values).encode())
