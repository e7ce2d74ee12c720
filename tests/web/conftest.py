import sqlite3
from contextlib import ExitStack, closing

import pytest

import amicus
from amicus import demo
from tests.browser import PATIENCE_MS, browser  # noqa: F401 - a fixture
from tests.web.servers import AS_OF, Command, SharedServer, client_of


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
    with amicus.open(path) as database:
        yield client_of(database, path)


@pytest.fixture(scope="package")
def shared_server():
    with SharedServer.started() as server:
        yield server


@pytest.fixture
def serve():
    """Starts the real `amicus ui`, for tests that are about the command or have to stop it."""
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(Command.started(*arguments))


@pytest.fixture
def command(serve, path):
    return serve(path)


@pytest.fixture
def as_of():
    """The shared server's time."""
    return AS_OF


@pytest.fixture
def url(request, path, as_of):
    """Of the real command if the test has one, and otherwise of the shared server."""
    if "command" in request.fixturenames:
        yield request.getfixturevalue("command").url
    else:
        with request.getfixturevalue("shared_server").showing(path, as_of) as address:
            yield address


@pytest.fixture
def page(browser, url):  # noqa: F811
    """A blank tab. The test fails if a script throws, or anything is asked of another address."""
    faults, origin = [], url.partition("?")[0]
    with browser.new_context(base_url=url, locale="en-US", timezone_id="UTC") as context:
        context.set_default_timeout(PATIENCE_MS)
        tab = context.new_page()
        tab.on("pageerror", faults.append)
        tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        tab.on("request", lambda sent: origin in sent.url or faults.append(sent.url))
        yield tab
    assert faults == []
