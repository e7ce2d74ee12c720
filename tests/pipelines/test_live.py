"""The real UI and daemon, as `amicus dev` and `dg dev` start them."""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.error import URLError
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser import PATIENCE_MS
from tests.helpers import User, refresh
from tests.manual import examples
from tests.processes import free_port, running, until

pytestmark = pytest.mark.live

RUNS = "{ runsOrError { ... on Runs { results { jobName status tags { key value } } } } }"
ASSETS = "{ assetNodes { id } }"
NIGHTLY = """{scheduleName: "nightly_refresh", repositoryName: "__repository__",
    repositoryLocationName: "amicus.pipelines.definitions"}"""
SCHEDULE = f"""{{ scheduleOrError(scheduleSelector: {NIGHTLY}) {{
    ... on Schedule {{ scheduleState {{ status }} }} }} }}"""
TICK = f"""mutation {{ scheduleDryRun(selectorData: {NIGHTLY}, timestamp: 1797735600) {{
    ... on DryRunInstigationTick {{ evaluationResult {{ runRequests {{ runKey }} }} }} }} }}"""
SCHEDULER = '{ instance { daemonHealth { daemonStatus(daemonType: "SCHEDULER") { healthy } } } }'


class Server:
    def __init__(self, process, port):
        self.process, self.url = process, f"http://127.0.0.1:{port}"
        until(lambda: self.ask(ASSETS).get("assetNodes"), "the code location")

    def ask(self, query):
        assert self.process.poll() is None, "the server has stopped"
        body = json.dumps({"query": query}).encode()
        request = Request(f"{self.url}/graphql", body, {"Content-Type": "application/json"})
        try:
            with build_opener(ProxyHandler({})).open(request) as response:
                return json.load(response)["data"]
        except URLError:
            return {}  # Not listening yet.

    def successes(self, job, tag):
        """How many runs with this tag have succeeded. None may have failed."""
        runs = self.ask(RUNS)["runsOrError"]["results"]
        assert "FAILURE" not in {run["status"] for run in runs}
        done = [run for run in runs if (run["jobName"], run["status"]) == (job, "SUCCESS")]
        return sum(tag in {entry["key"] for entry in run["tags"]} for run in done)


@contextmanager
def serving(command, folder, cwd=None, **settings):
    port = free_port()
    log, environment = folder / "server.log", os.environ | settings
    with running([*command, "--port", str(port)], log, env=environment, cwd=cwd) as process:
        yield Server(process, port)


def amicus_dev(user, **settings):
    command = [sys.executable, "-m", "amicus", "dev", user.path.parent]
    return serving(command, user.path.parents[1], **settings)


def test_the_daemon_fires_the_sensor_keeps_the_schedule_and_listens_on_loopback(user, cli):
    assert cli("run", user.path.parent, "--history").code == 0
    with amicus_dev(user, AMICUS_SENSOR_SECONDS="1") as server:
        assert server.successes("refresh_all", "amicus/started_by") == 1
        until(lambda: "'healthy': True" in str(server.ask(SCHEDULER)), "the scheduler")
        assert server.ask(SCHEDULE)["scheduleOrError"]["scheduleState"]["status"] == "RUNNING"
        assert len(server.ask(TICK)["scheduleDryRun"]["evaluationResult"]["runRequests"]) == 1
        assert server.successes("refresh_all", "dagster/sensor_name") == 0

        user.read("job", 1)
        until(lambda: server.successes("refresh_all", "dagster/sensor_name"), "the sensor")
        assert "Studied 1 chapter" in user.cached()[0]

        family = {child.pid for child in psutil.Process(server.process.pid).children(True)}
        listening = [
            c for c in psutil.net_connections() if c.pid in family and c.status == "LISTEN"
        ]
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}


def test_the_page_shows_the_graph_launches_runs_and_shows_their_results(browser, user):
    refresh(user.with_all_six_sections().path.parent)  # So that the sensor has nothing to do.
    user.sql("DELETE FROM partner_profile_cache")
    with amicus_dev(user) as server, browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        context.route(lambda url: not url.startswith(server.url), lambda route: route.abort())
        page, jobs = context.new_page(), f"{server.url}/locations/amicus.pipelines.definitions/jobs"

        page.goto(f"{server.url}/assets/amicus_usage_monthly?view=lineage&lineageScope=upstream")
        expect(page.get_by_text("monthly_usage", exact=True).first).to_be_visible()

        page.goto(f"{jobs}/refresh_all")
        page.get_by_role("button", name="Materialize all").click()
        expect(page.get_by_text("Launched run")).to_be_visible()
        until(lambda: server.successes("refresh_all", "dagster/from_ui"), "the launched run")
        assert "Engages deeply with John Calvin" in user.cached()[0]

        page.goto(f"{server.url}/assets/profiles?view=checks")
        expect(page.get_by_text("prose_is_within_budget").first).to_be_visible()
        expect(page.get_by_text("Succeeded")).to_have_count(2)
        page.goto(f"{server.url}/assets/partner_profile_cache")
        written = page.get_by_role("row").filter(has=page.get_by_text("written", exact=True))
        expect(written.get_by_role("cell").last).to_have_text("1")

        page.goto(f"{jobs}/regenerate_profile/playground")
        expect(page.get_by_text('Missing required config entry "user"').first).to_be_visible()
        page.locator(".CodeMirror-code").first.click()
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.insert_text("user: user.db\nshow_prose: true\n")
        with page.expect_response(lambda response: "LaunchPipelineExecution" in response.url):
            page.get_by_role("button", name="Launch Run").click()
        until(lambda: server.successes("regenerate_profile", "dagster/from_ui"), "regeneration")
        page.goto(f"{server.url}/assets/partner_profile_cache?view=events")
        expect(page.get_by_text("Engages deeply with John Calvin").first).to_be_visible()


def test_dg_dev_in_a_checkout_runs_on_the_demo(home, tmp_path):
    command = [Path(sys.executable).with_name("dg"), "dev", "-w", "workspace.yaml"]
    with serving(command, tmp_path, cwd=Path(__file__).parents[2]) as server:
        until(lambda: server.successes("refresh_all", "dagster/sensor_name"), "the first run")
    assert "Engages deeply" in User(home / "demo" / "user-00001.db").cached()[0]
    assert "AMICUS_SOURCE is not set" in (tmp_path / "server.log").read_text()


def test_the_manuals_service_sends_the_alert_and_its_liveness_is_seen(user, source, tmp_path):
    (unit,), (alert,), (cron,) = (
        examples("docs/operations.md", x) for x in ("ini", "python", "crontab")
    )
    (tmp_path / "alerts.py").write_text(alert)
    (tmp_path / "amicus.toml").write_text(f'source = "{source}"')
    (source / "damaged.db").write_text("?" * 999)
    (state := tmp_path / "state").mkdir()
    places = {
        "/opt/amicus/bin": Path(sys.executable).parent,
        "/opt/amicus": tmp_path,
        "/var/lib/amicus": state,
        "/srv/users": source,
    }

    def words(pattern, text=unit):
        line = " ".join(re.findall(pattern, text, re.MULTILINE))
        return shlex.split(re.sub("|".join(places), lambda found: str(places[found[0]]), line))

    variables = dict(word.split("=") for word in words("^Environment=(.*)"))
    service, log = {"env": os.environ | variables, "cwd": state}, tmp_path / "journal"
    check = ["env", *words(r"(DAGSTER_HOME=.*) >", cron)]

    assert subprocess.run(words("^ExecStartPre=-(.*)"), **service).returncode == 1
    assert subprocess.run(check).returncode == 1
    with running(words("^ExecStart=(.*)"), log, **service):
        until(lambda: "FAILING files_are_readable: damaged.db" in log.read_text(), "the alert")
        until(lambda: subprocess.run(check).returncode == 0, "the daemon's heartbeat")
