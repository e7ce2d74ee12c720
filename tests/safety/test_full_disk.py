"""A disk that is really full needs a mount, so these skip where one is not allowed. A cap on the
size of files, which any user can set, makes the same writes fail."""

import os
import shutil
import subprocess

import pytest

from amicus import FileError
from tests.helpers import NOW, refresh
from tests.safety import files, kills, victim
from tests.safety.processes import capped, finished, started


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder]
    if os.geteuid() or not shutil.which("mount") or subprocess.run(mount).returncode:
        pytest.skip("cannot mount a small file system")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, *, leaving):
    filler = disk / "filler"
    filler.write_bytes(bytes(shutil.disk_usage(disk).free - leaving))
    return filler


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
@pytest.mark.slow
def test_a_full_disk_under_the_file_is_named_and_leaves_the_old_state(reader, disk, journal):
    reader.sql(f"PRAGMA journal_mode = {journal}")
    old, outcomes = files.contents(reader.path), set()
    update = kills.update_for(reader.path)
    wanted = files.copy(reader.path, reader.path.with_name("wanted.db"))
    victim.write(wanted, update)
    for kilobytes in (0, 16, 40, 64, 96, 256):
        path = files.copy(reader.path, disk / f"{kilobytes}.db")
        filler = fill(disk, leaving=kilobytes * 1024)

        try:
            cause = victim.write(path, update) if kilobytes else refresh(path).report.failed["0.db"]
        except FileError as error:
            cause = error.cause

        filler.unlink()
        assert cause is None or "full" in cause
        assert files.integrity(path) == "ok"
        assert files.contents(path) == (old if cause else files.contents(wanted))
        outcomes.add(bool(cause))
    assert outcomes == {True, False}


@pytest.mark.parametrize(("kilobytes", "options"), [(0, []), (40, []), (400, ["--history"])])
@pytest.mark.slow
def test_a_full_disk_under_the_home_is_one_line_and_the_next_run_works(
    reader, disk, cli, monkeypatch, kilobytes, options
):
    monkeypatch.setenv("AMICUS_HOME", str(disk / "home"))
    before, filler = reader.dump(), fill(disk, leaving=kilobytes * 1024)

    result = cli("run", reader.path, *options)

    assert (result.code, result.err.count("\n"), reader.dump()) == (1, 1, before), result.err
    assert "full" in result.err or "no space" in result.err.lower()
    filler.unlink()
    result = cli("run", reader.path, "--json", *options)
    assert (result.err, result.code) == ("", 0)
    assert result.json["written"] == 1
    assert not list(disk.rglob("*.partial"))


def test_a_write_that_the_disk_refuses_leaves_the_old_state(reader):
    before = reader.dump()

    with started("init", reader.path, python=capped("RLIMIT_FSIZE", 33_000)) as process:
        code, _, err = finished(process)

    assert err == f"amicus: {reader.path}: the disk failed to read or write, or is full\n"
    assert (code, reader.dump()) == (1, before)


@pytest.mark.slow
def test_working_data_that_the_disk_refuses_stops_the_run_before_it_writes(reader, cli):
    before = reader.dump()
    run = ("run", reader.path, "--as-of", NOW.isoformat(), "--json")

    with started(*run, "--history", python=capped("RLIMIT_FSIZE", 40_000)) as process:
        code, _, err = finished(process)

    assert (code, err.count("\n"), reader.dump()) == (1, 1, before), err
    assert cli(*run).json["written"] == 1
    assert reader.cached()
