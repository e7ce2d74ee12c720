"""Real clients, made from the OpenAPI document of a real server."""

import os
import shutil
import subprocess
import sys

import pytest

import amicus
from amicus import demo
from tests.api.conftest import TOKEN, serving
from tests.helpers import NOW
from tests.manual import ROOT

pytestmark = pytest.mark.live

KEY = "user-00001.db"


@pytest.fixture
def server(tmp_path):
    demo.generate(tmp_path / "people", 1, as_of=NOW)
    options = ("--chats", "--as-of", NOW, "--workers", 1)
    with serving(tmp_path / "serve.log", tmp_path / "people", *options) as server:
        yield server


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_typescript_example_compiles_against_our_types_and_runs(server, tmp_path):
    if not shutil.which("npm"):
        remedy = "no npm on PATH; install Node 20 or later"
        (pytest.fail if os.environ.get("REQUIRE_NODE") == "1" else pytest.skip)(remedy)
    made = shutil.ignore_patterns("node_modules", "dist", "openapi.json", "amicus.d.ts")
    folder = shutil.copytree(ROOT / "examples/typescript", tmp_path / "example", ignore=made)
    env = os.environ | {"AMICUS_URL": server.url, "AMICUS_TOKEN": TOKEN}
    before = server.client.get(f"/v1/users/{KEY}/usage").json()["this_month"]
    prose = server.client.get(f"/v1/users/{KEY}/profile").json()["prose"]

    for step in (["ci", "--no-audit"], ["run", "build"], ["start", "--", KEY, "Who was Boaz?"]):
        printed = output_of("npm", *step, cwd=folder, env=env)

    assert f"Queries left this month: {299 - before}" in printed
    with amicus.open(tmp_path / "people" / KEY) as db:
        hit, *_ = db.chats.search("Who was Boaz?")
        question, answer = db.chats.list_messages(hit.thread_id)
        assert (question.content, answer.role) == ("Who was Boaz?", "assistant")
        assert prose and prose in answer.content
        assert db.usage.this_month(NOW) == before + 1
        assert db.profile.inspect(NOW).hidden_sections == ("position",)


def test_schemathesis_finds_no_500_and_no_answer_outside_the_schema(server, tmp_path):
    # Left to itself it would guess no key, and so try little but the 404.
    (tmp_path / "schemathesis.toml").write_text(
        f"""
        parameters = {{ "path.key" = "{KEY}" }}
        [[operations]]
        include-operation-id = "create_user"
        parameters = {{}}
        """
    )
    checks = (
        "not_a_server_error,status_code_conformance,content_type_conformance,"
        "response_schema_conformance"
    )
    output_of(
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}openapi.json"),
        *("--header", f"Authorization: Bearer {TOKEN}", "--checks", checks),
        *("--seed", "1", "--max-examples", "15", "--generation-database", "none"),
        cwd=tmp_path,
    )
    log = (tmp_path / "serve.log").read_text()
    assert "POST /v1/users/{key}/threads/{thread_id}/messages 201" in log
