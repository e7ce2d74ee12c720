import re
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from dataclasses import dataclass

import pytest

import amicus
from amicus import catalog, demo, times
from amicus.web.app import create_app
from amicus.web.site import Site
from tests.browser import PATIENCE_MS, browser  # noqa: F401 - a fixture

AS_OF = "2026-03-20T12:00:00Z"


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "user.db"
    demo.create_app_file(path)
    return path


@pytest.fixture
def db(path):
    """The file as a harness holds it: in another process than the server."""
    with amicus.open(path) as database:
        yield database


@pytest.fixture
def app(path):
    """A connection to the file, as the app would hold."""
    with closing(sqlite3.connect(path, isolation_level=None)) as con:
        yield con


@pytest.fixture
def two(db):
    """Two threads. Exodus is the later."""
    for name, text in (("Grace", "What is χάρις?"), ("Exodus", "Who was Jethro?")):
        db.chats.create_thread(name, name.lower())
        db.chats.append_message(name.lower(), "user", text)


@pytest.fixture
def studied(app):
    """Six chapters of Romans and two of Genesis last week, and twelve opens of Calvin."""
    app.executemany(
        "INSERT INTO reading_progress (book_id, chapter_num, completed_at)"
        " VALUES (?, ?, '2026-03-15 08:00:00')",
        [*(("romans", number) for number in range(1, 7)), ("genesis", 1), ("genesis", 2)],
    )
    session = app.execute(
        "INSERT INTO study_sessions (chapter_id, started_at) VALUES ('romans_1', '2026-03-15')"
    ).lastrowid
    app.executemany(
        "INSERT INTO study_session_events (session_id, event_type, panel_type, timestamp_ms)"
        " VALUES (?, 'panel_open', 'calvin', ?)",
        [(session, moment) for moment in range(12)],
    )


@pytest.fixture
def client(path):
    """Calls the routes in this process, as the page would."""
    with amicus.open(path) as database:
        client = create_app(
            Site(database, path, catalog.bundled(), times.parse(AS_OF))
        ).test_client()
        client.environ_base["HTTP_ORIGIN"] = "http://localhost"
        yield client


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    port: int

    def stop(self):
        self.process.terminate()
        return self.process.wait()


@pytest.fixture
def serve():
    """Starts the real `amicus ui`."""
    with ExitStack() as stack:

        def start(path, port=0, *options):
            arguments = ["ui", path, "--port", str(port), "--as-of", AS_OF, *options]
            process = subprocess.Popen(
                [sys.executable, "-m", "amicus", *arguments], stdout=subprocess.PIPE, text=True
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            found = re.search(r"http://127\.0\.0\.1:(\d+)/", process.stdout.readline())
            assert found, "the server printed no address"
            return Server(process, found[0], int(found[1]))

        yield start


@pytest.fixture
def server(serve, path):
    return serve(path)


@pytest.fixture
def page(browser, server):  # noqa: F811
    """A blank tab. The test fails if a script throws, or anything is asked of another address."""
    faults = []
    with browser.new_context(base_url=server.url, locale="en-US", timezone_id="UTC") as context:
        context.set_default_timeout(PATIENCE_MS)
        tab = context.new_page()
        tab.on("pageerror", faults.append)
        tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        tab.on("request", lambda sent: server.url in sent.url or faults.append(sent.url))
        yield tab
    assert faults == []
