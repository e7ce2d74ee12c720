"""`amicus ui` itself: where it listens, how it fails and how it stops."""

import os
import pty
import re
import socket
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from amicus import demo, limits
from tests.web.parts import add, alerts, button, heading, titles, waiting


@pytest.mark.live
def test_it_listens_on_loopback_alone_and_closes_the_file_when_stopped(command, path):
    addresses = {each.laddr for each in psutil.Process(command.process.pid).net_connections()}
    assert addresses == {("127.0.0.1", command.port)}
    assert command.stop() == 0
    assert [each.name for each in path.parent.iterdir()] == ["user.db"]


@pytest.mark.live
def test_another_account_is_refused_a_conversation_for_want_of_the_token(command, home, two):
    status, text = command.get("/thread?id=grace", token=None)
    assert (status, "χάρις" in text) == (401, False)
    for token in (command.token, (home / "token").read_text().strip()):
        assert "χάρις" in command.get("/thread?id=grace", token)[1]


@pytest.mark.live
def test_the_printed_token_opens_that_one_file_and_outlasts_a_restart(command, serve, path, home):
    other_path = path.with_name("other.db")
    demo.create_app_file(other_path)
    other = serve(other_path)
    assert other.get("/threads", command.token)[0] == 401
    other.stop()
    assert command.token != (home / "token").read_text().strip()

    command.stop()
    link = path.with_name("link.db")
    link.symlink_to(path)
    again = serve(link)
    assert again.token == command.token

    again.stop()
    with closing(sqlite3.connect(other_path)) as con, con:
        con.execute("UPDATE _migrations SET applied_at = '2020-02-02 02:02:02'")
    other_path.replace(path)
    assert serve(path).get("/threads", command.token)[0] == 401


@pytest.mark.live
def test_the_scripts_never_get_the_fleets_token_even_from_an_address_that_has_it(
    page, command, home, two
):
    fleet_token = (home / "token").read_text().strip()
    sent = []
    page.on("request", lambda request: sent.append(request.headers.get("authorization")))
    page.goto(f"/?token={fleet_token}#thread=grace")
    expect(heading(page)).to_have_text("Grace")
    assert page.url == f"{command.url}#thread=grace"
    assert set(sent) == {None, f"Bearer {command.token}"}
    assert fleet_token not in page.url + page.content() + page.evaluate("document.referrer")


@pytest.mark.live
def test_a_request_over_the_limit_is_refused_before_it_is_read(command):
    with closing(HTTPConnection("127.0.0.1", command.port)) as connection:
        connection.request("POST", "/threads", headers={"Content-Length": limits.REQUEST_BYTES})
        response = connection.getresponse()
        assert response.status == 413
        assert str(limits.REQUEST_BYTES) in response.read().decode()


@pytest.mark.live
def test_on_a_terminal_it_opens_a_browser_with_no_token_on_its_command_line(browser, path, two):
    controller, terminal = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "amicus", "ui", path, "--port", "0"],
        stdin=terminal,
        stdout=terminal,
        env={**os.environ, "BROWSER": "echo opened %s", "AMICUS_TOKEN": 'a&b+c="#'},
    ) as process:
        os.close(terminal)
        with os.fdopen(controller) as screen, browser.new_context() as context:
            try:
                announced, (said, link) = screen.readline(), screen.readline().split()
                file = Path(link.removeprefix("file://"))
                assert (said, stat.S_IMODE(file.stat().st_mode)) == ("opened", 0o600)
                page = context.new_page()
                page.goto(link)
                expect(titles(page)).to_have_text(["Exodus", "Grace"])
                assert page.url == re.search(r"http://\S+", announced)[0]
                assert context.cookies() == []
            finally:
                process.terminate()
    assert not file.exists()


@pytest.mark.live
def test_in_a_pipe_it_opens_no_browser(serve, path, monkeypatch):
    monkeypatch.setenv("BROWSER", "echo opened %s")
    command = serve(path)
    assert command.get("/", command.token)[0] == 200
    command.stop()
    assert command.process.stdout.read() == ""


@pytest.mark.live
def test_it_takes_rules_and_can_require_consent(serve, path, app):
    rules = path.with_name("rules.toml")
    rules.write_text("max_tokens = 150")
    command = serve(path, 0, "--rules", rules, "--require-opt-in")
    assert "you have not yet agreed" in command.get("/profile", command.token)[1]
    app.execute(
        "INSERT INTO user_preferences (key, value) VALUES ('amicus_opt_in_accepted_at', '2026')"
    )
    assert "of 150 tokens" in command.get("/profile", command.token)[1]


@pytest.mark.live
def test_without_write_back_it_changes_no_byte_and_says_why(browser, serve, path, db, two):
    def folder():
        return {file.name: file.read_bytes() for file in path.parent.iterdir()}

    db.close()
    config = path.with_name("amicus.toml")
    config.write_text("write_back = false\n[rules]\nmax_tokens = 150")
    before = folder()
    command = serve(path, 0, "--config", config)
    with browser.new_context(base_url=command.url) as context:
        page = context.new_page()
        page.goto("#thread=grace")
        expect(page.get_by_text("This page only reads")).to_be_visible()
        add(page, "Amen")
        expect(waiting(page)).to_contain_text("write_back is false")
        button(page, "Withdraw").click()

        page.get_by_role("link", name="Profile").click()
        expect(page.get_by_text("of 150 tokens")).to_be_visible()
        page.get_by_role("switch", name="Scholars").click()
        expect(alerts(page)).to_contain_text("write_back is false")
        button(page, "Regenerate").click()
        expect(alerts(page).last).to_contain_text(re.compile("not regenerated: .* write-back"))
    assert (command.stop(), folder()) == (0, before)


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
        (["missing.db"], 1, "missing.db: no such file; `amicus init` makes"),
        (["empty.db"], 1, "empty.db: the file is empty; `amicus init` makes"),
        (["notes.txt"], 1, "notes.txt: not a SQLite database"),
        (["user.db", "--scripture-db", "missing.db"], 1, "missing.db: no such file"),
        (["user.db", "--as-of", "soon"], 2, "'soon' is not a time"),
    ],
)
def test_bad_input_is_one_line_and_makes_no_file(cli, path, monkeypatch, arguments, code, cause):
    monkeypatch.chdir(path.parent)
    path.with_name("notes.txt").write_text("Not a database, but long enough to be read as one.")
    path.with_name("empty.db").touch()
    outcome = cli("ui", *arguments, "--port", 0)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (code, "", 1)
    assert cause in outcome.err
    assert sorted(each.name for each in path.parent.iterdir()) == [
        "empty.db",
        "notes.txt",
        "user.db",
    ]
