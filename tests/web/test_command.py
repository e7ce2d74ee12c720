"""`amicus ui` itself: where it listens, how it fails and how it stops."""

import os
import pty
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection

import psutil
import pytest

from amicus import limits


def test_it_listens_on_loopback_alone_and_closes_the_file_when_stopped(server, path):
    addresses = {each.laddr for each in psutil.Process(server.process.pid).net_connections()}
    assert addresses == {("127.0.0.1", server.port)}
    assert server.stop() == 0
    assert [each.name for each in path.parent.iterdir()] == ["user.db"]


def test_a_request_over_the_limit_is_refused_before_it_is_read(server):
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("POST", "/threads", headers={"Content-Length": limits.REQUEST_BYTES})
        response = connection.getresponse()
        assert response.status == 413
        assert str(limits.REQUEST_BYTES) in response.read().decode()


def test_on_a_terminal_it_opens_the_page_in_a_browser(path):
    controller, terminal = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "amicus", "ui", path, "--port", "0"],
        stdin=terminal,
        stdout=terminal,
        env={**os.environ, "BROWSER": "echo opened %s"},
    ) as process:
        os.close(terminal)
        with os.fdopen(controller) as screen:
            try:
                announced, opened = screen.readline(), screen.readline().split()
            finally:
                process.terminate()
    assert opened[0] == "opened"
    assert opened[1] in announced


def test_in_a_pipe_it_opens_no_browser(serve, path, monkeypatch):
    monkeypatch.setenv("BROWSER", "echo opened %s")
    server = serve(path)
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("GET", "/")
        assert connection.getresponse().status == 200
    server.stop()
    assert server.process.stdout.read() == ""


def test_it_takes_rules_and_can_require_consent(serve, path, app):
    rules = path.with_name("rules.toml")
    rules.write_text("max_tokens = 150")
    server = serve(path, 0, "--rules", rules, "--require-opt-in")
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("GET", "/profile")
        assert b"you have not yet agreed" in connection.getresponse().read()
        app.execute(
            "INSERT INTO user_preferences (key, value) VALUES ('amicus_opt_in_accepted_at', '2026')"
        )
        connection.request("GET", "/profile")
        assert b"of 150 tokens" in connection.getresponse().read()


def test_a_taken_port_is_one_line(cli, path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        outcome = cli("ui", path, "--port", port)
    assert (outcome.code, outcome.out) == (1, "")
    assert outcome.err == (
        f"amicus: cannot listen on port {port}: it is in use; choose another with --port\n"
    )


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["missing.db"], 1, "missing.db: no such file"),
        (["notes.txt"], 1, "notes.txt: not a SQLite database"),
        (["user.db", "--scripture-db", "missing.db"], 1, "missing.db: no such file"),
        (["user.db", "--as-of", "soon"], 2, "'soon' is not a time"),
    ],
)
def test_bad_input_is_one_line_and_makes_no_file(cli, path, monkeypatch, arguments, code, cause):
    monkeypatch.chdir(path.parent)
    path.with_name("notes.txt").write_text("Not a database, but long enough to be read as one.")
    outcome = cli("ui", *arguments, "--port", 0)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (code, "", 1)
    assert cause in outcome.err
    assert sorted(each.name for each in path.parent.iterdir()) == ["notes.txt", "user.db"]
