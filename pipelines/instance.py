"""The Dagster instance's folder. Dagster itself is not imported here."""

import os
from pathlib import Path

from amicus import home

_CONFIG = """\
telemetry:
  enabled: false
nux:
  enabled: false
retention:
  sensor:
    purge_after_days:
      skipped: 2
"""


def prepare() -> Path:
    """Make the folder. A dagster.yaml that is already there is left as it is."""
    folder = home.private_folder(home.dagster())
    if not any((folder / name).exists() for name in ("dagster.yaml", "dagster.yml")):
        partial = folder / f"dagster.{os.getpid()}.partial"
        try:
            partial.write_text(_CONFIG, encoding="utf-8")
            partial.replace(folder / "dagster.yaml")
        finally:
            partial.unlink(missing_ok=True)
    return folder
