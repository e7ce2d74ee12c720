"""Headless Chromium, for every test that needs a browser. Import `browser` in a conftest."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

# Read at import, because the `home` fixture removes AMICUS_* variables around each test.
CHROMIUM = os.environ.get("AMICUS_TEST_CHROMIUM")
REQUIRED = os.environ.get("REQUIRE_BROWSER") == "1"

PATIENCE_MS = 60_000  # Only a failing test waits this long.

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
# Chromium loads a failed page again after a second, which would abort a test's own reload.
_NO_AUTO_RELOAD = "--disable-auto-reload"


# Not for the session: while Playwright runs, its event loop is in the way of Dagster's.
@pytest.fixture(scope="module")
def browser():
    executable, flags = _find_chromium(), [*_OFFLINE, _NO_AUTO_RELOAD]
    expect.set_options(timeout=PATIENCE_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable, args=flags) as launched,
    ):
        yield launched


def _find_chromium():
    if CHROMIUM:
        return shutil.which(CHROMIUM) or pytest.fail(
            f"AMICUS_TEST_CHROMIUM is {CHROMIUM}, which is not a program", pytrace=False
        )
    if found := shutil.which("chromium") or shutil.which("chromium-browser"):
        return found
    remedy = "no chromium on PATH; install it, or name one in AMICUS_TEST_CHROMIUM"
    if REQUIRED:
        pytest.fail(f"REQUIRE_BROWSER=1, but there is {remedy}", pytrace=False)
    pytest.skip(remedy)
