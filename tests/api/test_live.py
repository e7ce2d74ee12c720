"""`amicus serve` as a process: under load, beside other programs, and when it is stopped."""

import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import psutil
import pytest

from amicus import demo
from tests.admin.conftest import PEOPLE, pack
from tests.api.conftest import ANN, TOKEN, serving, status
from tests.helpers import NOW, Run, User
from tests.other_program import other_program
from tests.processes import until
from tests.web.servers import Command

pytestmark = pytest.mark.live

EVERYONE = "--no-require-opt-in"

HANGING = """
from pathlib import Path
from amicus.extend import Extension, Finding, Section

def find(facts):
    here = Path(__file__).parent
    if facts.signals["recent_chapters"][0]["book_id"] == "genesis":
        (here / "hanging").touch()
        while not (here / "released").exists():
            pass
    return Finding(evidence="none")

extension = Extension(sections=[Section(name="slow", rule="never", find=find)])
"""


@pytest.fixture
def log(tmp_path):
    return tmp_path / "serve.log"


@pytest.fixture
def hangs_for_ann(tmp_path):
    """The folder of a rules file whose extension spins until a file `released` appears there."""
    (folder := tmp_path / "rules").mkdir()
    (folder / "hangs.py").write_text(HANGING)
    (folder / "rules.toml").write_text('extensions = ["hangs:extension"]')
    yield folder
    (folder / "released").touch()


def lock(app):
    app("PRAGMA locking_mode = EXCLUSIVE")
    app("BEGIN EXCLUSIVE")


def test_16_clients_get_right_answers_while_a_run_writes_and_one_file_is_locked(tmp_path, log):
    locked, *paths = demo.generate(folder := tmp_path / "people", 81, as_of=NOW)
    run = [sys.executable, "-m", "amicus", "run", folder, "--no-history", "--as-of", str(NOW)]
    with serving(log, folder, "--as-of", NOW, EVERYONE) as server, other_program(locked) as app:
        lock(app)

        def client(keys):
            answers = []
            while len(answers) < len(keys) or running.poll() is None:
                key = keys[len(answers) % len(keys)]
                answer = server.client.get(f"/v1/users/{key}/profile")
                answers.append((key, answer.status_code, answer.json().get("prose")))
                time.sleep(0.2)  # Leaves the run some of the processor.
            return answers

        shares = [[locked.name, *(path.name for path in paths[n::16])] for n in range(16)]
        with subprocess.Popen([*run, "--force"]) as running, ThreadPoolExecutor(16) as clients:
            answers = {answer for some in clients.map(client, shares) for answer in some}

    report = Run(folder).report
    assert (list(report.failed), len(report.written)) == ([locked.name], 80)
    right = Run(folder).table("profiles").select("user_key", "profile_prose").rows()
    assert answers == {(locked.name, 503, None), *((key, 200, prose) for key, prose in right)}


def test_an_extension_that_hangs_for_one_person_holds_up_nobody_else(source, log, hangs_for_ann):
    options = ("--rules", hangs_for_ann / "rules.toml", "--workers", 1, EVERYONE)
    with serving(log, source, *options) as server, ThreadPoolExecutor(40) as callers:
        waiting = [callers.submit(status, server.client, "ann.db") for _ in range(40)]
        until((hangs_for_ann / "hanging").exists, "the extension")
        assert server.client.get("/healthz").status_code == status(server.client, "bob.db") == 200
        assert not all(caller.done() for caller in waiting)
        (hangs_for_ann / "released").touch()
        assert {caller.result() for caller in waiting} in ({200}, {200, 503})


def test_sigterm_to_every_process_lets_requests_in_flight_finish(source, log, hangs_for_ann):
    options = ("--rules", hangs_for_ann / "rules.toml", "--workers", 1, EVERYONE)
    with serving(log, source, *options) as server, ThreadPoolExecutor(3) as callers:
        in_flight = callers.submit(status, server.client, "ann.db")
        until((hangs_for_ann / "hanging").exists, "the extension")
        main = psutil.Process(server.process.pid)
        for process in (everyone := [main, *main.children()]):  # As systemd does.
            process.send_signal(signal.SIGTERM)

        def is_closed():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", server.client.base_url.port))

        until(is_closed, "the port to close")
        (hangs_for_ann / "released").touch()
        assert (in_flight.result(), server.process.wait(60)) == (200, 0)
    assert not any(process.is_running() for process in everyone)


def test_a_link_that_is_switched_under_requests_fails_none_of_them(source, log, tmp_path, home):
    pack(source / "ann.db")
    (latest := tmp_path / "latest").symlink_to(shutil.copytree(source, tmp_path / "night-0"))
    options = (latest, "--no-write-back", "--workers", 2, EVERYONE)
    with serving(log, *options) as server, ThreadPoolExecutor(12) as callers:
        for night in range(1, 16):
            old = latest.readlink()
            (link := tmp_path / "link").symlink_to(shutil.copytree(source, f"{source}-{night}"))
            asking = [callers.submit(status, server.client, key) for key in list(PEOPLE) * 4]
            wait(asking, return_when=FIRST_COMPLETED)
            link.replace(latest)
            shutil.rmtree(old)
            assert [caller.result() for caller in asking] == [200] * 12
    assert list((home / "copies").iterdir()) == []


def test_a_project_file_sets_up_a_server_on_a_socket_whose_log_names_nobody(
    source, log, tmp_path, monkeypatch
):
    (tmp_path / "amicus.toml").write_text(
        'source = "monday"\nsocket = "api.sock"\nchats = true\nworkers = 1'
    )
    with socket.socket(socket.AF_UNIX) as killed:
        killed.bind(str(tmp_path / "api.sock"))
    (source / "bob.db").write_text("not SQLite " * 100)
    cy = User(source / "eu/cy.db").prefers("amicus_opt_in_accepted_at", "2026-01-01")
    cy.read("PRIVATE", 1, at="not a time").used("PRIVATE", 1)

    monkeypatch.setenv("AMICUS_TOKEN", TOKEN)  # The page's token is made from it.
    with Command.started(cy.path) as page:
        assert page.get("/", page.token)[0] == 200

    with serving(log, cwd=tmp_path) as (process, url, client):
        assert url == f"unix:{tmp_path / 'api.sock'}"
        assert client.get(f"{ANN}/profile").json()["prose"] == ""  # She never consented.
        assert "Mark" in client.get("/v1/users/eu/cy.db/profile").json()["prose"]
        assert client.post("/v1/users/eu/cy.db/usage", json={"monthly_limit": 9}).is_success
        assert client.get(f"{ANN}/threads", params={"search": "PRIVATE"}).json()
        assert status(client, "bob.db") == 500
        client.headers["Authorization"] = f"Bearer {page.token}"
        assert status(client, "eu/cy.db") == 401
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0

    assert not (tmp_path / "api.sock").exists()
    text = log.read_text()
    assert re.findall(r"Z \w+ (GET|POST) (\S+) (\d+) [\d.]+ms ?(.*)", text) == [
        *[("GET", "/v1/users/{key}/profile", "200", "")] * 2,
        ("POST", "/v1/users/{key}/usage", "200", ""),
        ("GET", "/v1/users/{key}/threads", "200", ""),
        ("GET", "/v1/users/{key}/profile", "500", "not a SQLite database (or it is encrypted)"),
        ("GET", "-", "401", ""),
    ]
    assert text.count("is left out") == 2  # From a worker, and from the server itself.
    assert [word for word in (".db", "PRIVATE", TOKEN, page.token) if word in text] == []
