import logging

import pytest
import time_machine

from amicus import demo, times
from amicus.fleet.run import refresh
from amicus.report import stored
from tests.browser import browser  # noqa: F401
from tests.helpers import NOW, User, ago, folder_for, opened


def run(source, as_of=NOW, *, on=None, warn=pytest.fail, **options):
    """A whole run, totals included, without Dagster. The clock says `on`, or else `as_of`."""
    handler = logging.Handler(logging.WARNING)
    handler.emit = lambda record: warn(record.getMessage())
    logging.getLogger("amicus").addHandler(handler)
    try:
        with (
            time_machine.travel(times.resolve(on or as_of)),
            opened(source, as_of, **options) as step,
        ):
            refresh(*step)
    finally:
        logging.getLogger("amicus").removeHandler(handler)


def totals_file(source):
    return folder_for(source) / "warehouse" / "fleet_totals.parquet"


def read(source):
    with opened(source) as step:
        return stored.read_figures(*step)


def values(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def add_odd_files(folder):
    """All that these people wrote or named holds the word PRIVATE."""
    odd = User(folder / "PRIVATE folder" / "PRIVATE name.db").with_all_six_sections()
    odd.read("PRIVATE<b>book", *range(1, 400), at=ago(days=1)).read("PRIVATE_too", 1, at="PRIVATE")
    odd.opened(None, 900, scholar_id="PRIVATE_scholar").journey("PRIVATE journey " * 90, None)
    odd.journey("PRIVATE and done " * 90, ago(days=1))
    odd.thread(ago(days=1), "user", "assistant", chapter_ref="PRIVATE/1", cites=["PRIVATE", "mac"])
    odd.insert("bookmarks", {"verse_ref": "PRIVATE 1:1", "created_at": ago(days=1)})
    odd.used("PRIVATE day", 3).used("1970-01-01", 2).used("2031-05-01", 7).used("2026-12-21", 1)
    for queries in (239, 240, 241, 242, 243, 299, 301, 1501):
        person = User(folder / f"PRIVATE {queries}.db").used("2026-11-21", queries)
        person.used("2026-10-01", 0).thread(ago(days=29), "assistant", cites=["calvin"])
    User(folder / "PRIVATE edge.db").used("2026-11-20", 5)
    (folder / "PRIVATE broken.db").write_text("not SQLite " * 100)


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    """A folder after two days' runs, and its figures. Tests share them, and so only read."""
    folder = tmp_path_factory.mktemp("fleet")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AMICUS_HOME", str(tmp_path_factory.mktemp("fleet-home")))
        demo.generate(folder, 25, as_of=NOW, opt_outs=True)
        run(folder, ago(days=8))
        add_odd_files(folder)
        run(folder)
        return folder, read(folder)
