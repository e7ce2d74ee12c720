"""The Dagster instance's folder. Dagster itself is not imported here."""

import os
from pathlib import Path

from amicus import home

_FORMAT_3 = """\
telemetry:
  enabled: false
nux:
  enabled: false
retention:
  sensor:
    purge_after_days:
      skipped: 2
"""
_CONFIG = f"""{_FORMAT_3}\
# Runs on one source take its lock in turn. With a limit here, killed runs would use it up.
concurrency:
  runs:
    max_concurrent_runs: -1
"""


def prepare() -> Path:
    """Make the folder. A dagster.yaml that someone else wrote or changed is left as it is."""
    folder = home.private_folder(home.dagster())
    found = [path for name in ("dagster.yaml", "dagster.yml") if (path := folder / name).exists()]
    if all(
        path.name == "dagster.yaml" and path.read_bytes() == _FORMAT_3.encode() for path in found
    ):
        partial = folder / f"dagster.{os.getpid()}.partial"
        try:
            partial.write_text(_CONFIG, encoding="utf-8")
            partial.replace(folder / "dagster.yaml")
        finally:
            partial.unlink(missing_ok=True)
    return folder
