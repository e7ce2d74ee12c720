"""The Dagster instance's folder. Dagster itself is not imported here."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from amicus import home
from amicus.errors import writing_to


def prepare() -> Path:
    """Make the folder, with a dagster.yaml if it has none."""
    folder = home.private_folder(home.dagster())
    if not any((folder / name).exists() for name in ("dagster.yaml", "dagster.yml")):
        with writing_to(folder), tempfile.TemporaryDirectory(dir=folder) as scratch:
            whole = shutil.copyfile(Path(__file__).with_name("dagster.yaml"), Path(scratch, "new"))
            whole.replace(folder / "dagster.yaml")
    return folder


def is_misread(folder: Path) -> bool:
    """Whether Dagster, which puts the path in a URL as it is, would take it for another."""
    return "?" in str(folder) or "%" in str(folder)


@contextmanager
def plainly_named(folder: Path) -> Iterator[Path]:
    """Give the folder, or a link to it whose name Dagster reads rightly."""
    if not is_misread(folder):
        yield folder
        return
    with tempfile.TemporaryDirectory() as scratch:
        (link := Path(scratch, "dagster")).symlink_to(folder)
        yield link
