import os
import stat

import polars as pl
import pytest

from tests.helpers import opened, refresh


def sizes(folder):
    return {path: path.stat().st_size for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_all_that_a_run_keeps_is_readable_by_its_owner_alone(reader, home, cli):
    before = os.umask(0)
    try:
        assert cli("run", reader.path, "--history").code == 0
        refresh(reader.path.parent)  # As a run from Dagster is, without the command's umask.
    finally:
        os.umask(before)

    kept = [home, *home.rglob("*")]
    assert any(path.suffix == ".parquet" for path in kept)
    assert [path for path in kept if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_working_data_does_not_grow_from_run_to_run(reader, home):
    refresh(reader.path, force=True)
    refresh(reader.path, force=True)
    before = sizes(home)

    for _ in range(2):
        refresh(reader.path, force=True)

    assert sizes(home).keys() == before.keys()
    # Fingerprints differ, and so compress a little differently.
    assert sum(sizes(home).values()) < sum(before.values()) + 500


def test_a_batch_that_waits_on_disk_holds_no_file_open(tmp_path, monkeypatch):
    """A fleet of 100,000 has over 1,024 of them, which is a service's usual limit."""
    monkeypatch.setenv("AMICUS_HOME", str(tmp_path / "a[1]*?%20"))
    open_files = []

    def batches():
        for number in range(20):
            open_files.append(len(os.listdir("/dev/fd")))  # noqa: PTH208
            yield {"numbers": pl.select(user_key=pl.lit(f"{number:02}"), n=pl.int_range(50_000))}

    with opened(tmp_path) as (warehouse, *_):
        warehouse.replace_rows([], batches())
        stored = warehouse.scan("numbers").collect()

    assert open_files[-1] - open_files[1] < 5
    assert stored.equals(pl.concat(batch["numbers"] for batch in batches()))
