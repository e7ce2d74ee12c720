import json
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import httpx2
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from amicus.api.app import create_app
from amicus.api.users import Users
from amicus.api.workers import Workers
from amicus.settings import load_settings
from tests.admin.conftest import _people, run, source  # noqa: F401
from tests.helpers import NOW

TOKEN = "token-of-the-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
ANN = "/v1/users/ann.db"


@cache
def _workers():
    """They take seconds to start, so all tests share them. They end with this process."""
    return Workers(1).__enter__()


def app_of(folder, as_of=NOW, require_opt_in=False, **options):
    """Nobody in `source` has consented, so the default that asks for it takes `None`."""
    settings = load_settings(source=folder, as_of=as_of, require_opt_in=require_opt_in, **options)
    return create_app(Users(settings, _workers()), TOKEN)


def client_of(*args, **options):
    """Calls the routes of `amicus serve` in this process."""
    return TestClient(app_of(*args, **options), headers=BEARER)


def status(client, key):
    return client.get(f"/v1/users/{key}/profile").status_code


def refusal(answer):
    (message,) = answer.json().values()
    return answer.status_code, message


def metric(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return next((s.value for s in samples if (s.name, s.labels) == (name, labels)), None)


class Server(NamedTuple):
    process: subprocess.Popen
    url: str
    client: httpx2.Client


@contextmanager
def serving(log, *args, **options):
    """Runs `amicus serve ARGS`, with its stderr in `log`."""
    command = [sys.executable, "-m", "amicus", "serve", *map(str, args), "--json"]
    options["env"] = os.environ | {"AMICUS_TOKEN": TOKEN, "AMICUS_PORT": "0"}
    with (
        log.open("w") as stderr,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, **options) as process,
    ):
        try:
            url = json.loads(process.stdout.readline() or "{}").get("url")
            assert url, log.read_text()
            socket = url.removeprefix("unix:") if url.startswith("unix:") else None
            with httpx2.Client(
                base_url="http://localhost" if socket else url,
                transport=httpx2.HTTPTransport(uds=socket),
                headers=BEARER,
                timeout=120,
            ) as client:
                yield Server(process, url, client)
        finally:
            process.terminate()
