"""The example harness, run as a person runs it, against an endpoint on loopback."""

import io
import os
import runpy
import subprocess
import sys
import time
from pathlib import Path

import pytest

import amicus
from tests import model_server

EXAMPLE = Path(__file__).parents[1] / "examples" / "study_partner.py"


@pytest.fixture
def server():
    with model_server.serving() as running:
        yield running


def start(user, server):
    options = ["--model", "m", "--base-url", server.url, "--monthly-limit", "4"]
    return subprocess.Popen(
        [sys.executable, EXAMPLE, user.path, *options],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env=os.environ | {"OPENAI_API_KEY": "none", "PYTHONUTF8": "1"},
    )


def seen_by_the_app(user):
    return [words for (words,) in user.sql("SELECT content FROM amicus_messages ORDER BY rowid")]


@pytest.mark.parametrize("question", ["empty", "html", "fail"])
def test_without_an_answer_it_says_so_and_refunds(user, server, monkeypatch, capsys, question):
    monkeypatch.setattr(sys, "argv", ["", str(user.path), "--model", "m", "--base-url", server.url])
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{question}\nThanks\n"))
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert capsys.readouterr().err.count("No answer, and no query counted") == 1
    assert seen_by_the_app(user) == [question, "Thanks", "About that: Thanks"]
    assert user.sql("SELECT sum(query_count) FROM amicus_usage") == [(1,)]


@pytest.mark.live
def test_it_is_killed_mid_answer_goes_on_and_its_queries_reach_the_rollup(user, server, cli):
    user.read("ruth", 1, 2, 3, 4)
    with start(user, server) as first:
        try:
            first.stdin.write("What is hesed?\nstall\n")
            first.stdin.flush()
            deadline = time.monotonic() + 120
            while seen_by_the_app(user)[2:] != ["stall", "About that: "]:
                assert first.poll() is None, first.stderr.read()
                assert time.monotonic() < deadline
                time.sleep(0.05)
        finally:
            first.kill()
        assert "About that: Hebrew חֶסֶד" in first.stdout.read()

    with start(user, server) as second:
        out, err = second.communicate("fail\n\nThanks\nAmen\nOne too many\n", timeout=120)
    assert (second.returncode, out.count("About that: ")) == (1, 2)
    assert "no query counted" in err
    assert "4 of 4 queries" in err

    system, *replayed = server.requests[-1]
    assert "Studied 4 chapters total" in system["content"]
    assert [message["role"] for message in replayed[:4]] == [
        "user",
        "assistant",
        "tool",
        "assistant",
    ]
    assert replayed[1]["tool_calls"][0]["function"] == model_server.CALL
    assert seen_by_the_app(user)[2:] == [
        *("stall", "About that: ", "fail"),
        *("Thanks", "About that: Thanks", "Amen", "About that: Amen"),
    ]

    assert cli("run", user.path).code == 0
    with amicus.open(user.path) as db:
        (month,) = db.usage.monthly()
    assert (month.query_count, month.user_messages, month.assistant_messages) == (4, 5, 4)
