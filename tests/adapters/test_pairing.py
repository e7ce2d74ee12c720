"""What we hand back of a history, against what the SDK's runner sends of its own sessions."""

import asyncio
from contextlib import closing

import pytest
from agents import (
    Agent,
    OpenAIResponsesCompactionSession,
    OpenAIResponsesModel,
    RunConfig,
    Runner,
    SQLiteSession,
)
from agents.run import CallModelData
from openai import AsyncOpenAI

import amicus
from amicus import ChatMessage, ChatSession
from amicus.adapters.openai_agents import AmicusSession

QUESTION = {"role": "user", "content": "Who was Ruth?"}
KINDS = ["function", "custom_tool", "shell", "apply_patch", "computer", "local_shell"]
BY_PROGRAM = {"caller": {"type": "program", "caller_id": "p"}}


def reasoning(key):
    return {"type": "reasoning", "id": f"rs_{key}", "summary": []}


def reply(key):
    words = {"type": "output_text", "text": f"Reply {key}", "annotations": []}
    return {"type": "message", "id": f"msg_{key}", "role": "assistant", "content": [words]}


def call(key, kind="function", **more):
    return {"type": f"{kind}_call", "call_id": key, "name": "f", "arguments": "{}", **more}


def result(key, kind="function", **more):
    return {"type": f"{kind}_call_output", "call_id": key, "output": "Ruth 1", **more}


HISTORIES = {
    "replies": [reasoning(1), reply(1), reasoning(2), reply(2), QUESTION, reply(3)],
    **{kind: [reasoning(1), call("a", kind), result("a", kind), reply(1)] for kind in KINDS},
    "open calls": [reasoning(1), *(call(kind, kind) for kind in KINDS), reply(1)],
    "parallel calls": [reasoning(1), call("a"), call("b"), result("b"), reply(1)],
    "another kind's result": [call("a"), result("a", "shell"), reply(1)],
    "a hosted call": [reasoning(1), {"type": "web_search_call", "id": "ws"}, reply(1)],
    "an asynchronous call": [reasoning(1), call("a", **{"async": True}), reply(1)],
    "tool searches": [
        *(
            {"type": "tool_search_call", "call_id": "t"},
            {"type": "tool_search_output", "call_id": "t"},
        ),
        *({"type": "tool_search_call", "n": 1}, {"type": "tool_search_output"}),
        {"type": "tool_search_call", "n": 2},
    ],
    "a program": [
        *(reasoning(1), {"type": "program", "call_id": "p"}),
        *({"type": "program_output", "call_id": "p"}, reply(1)),
    ],
}


# Never called: each run ends before it.
NO_MODEL = OpenAIResponsesModel("m", AsyncOpenAI(base_url="http://127.0.0.1:0", api_key="none"))


class SentError(Exception):
    """Ends a run at the moment when it would call the model."""


def stop_with_input(data: CallModelData):
    raise SentError(data.model_data.input[:-1])


def sent(session):
    """The history that the runner puts before a new question."""
    config = RunConfig(call_model_input_filter=stop_with_input, tracing_disabled=True)
    with pytest.raises(SentError) as stopped:
        asyncio.run(
            Runner.run(Agent("Amicus", model=NO_MODEL), "And?", session=session, run_config=config)
        )
    return stopped.value.args[0]


def sent_by_the_sdk(history, limit):
    with closing(SQLiteSession("s", session_settings={"limit": limit})) as session:
        asyncio.run(session.add_items(history))
        return sent(session)


def paired(history):
    return ChatSession(messages=[*map(ChatMessage.from_openai, history)]).to_openai(paired=True)


@pytest.fixture
def db(tmp_path):
    with amicus.open(tmp_path / "user.db", create=True) as database:
        yield database


@pytest.mark.parametrize("name", HISTORIES)
def test_wherever_a_limit_cuts_we_send_what_the_sdk_would(db, name):
    history = [QUESTION, *HISTORIES[name]]
    for limit in range(1, len(history) + 1):
        expected = sent_by_the_sdk(history, limit)
        limited = AmicusSession(db, f"s{limit}", {"limit": limit})
        asyncio.run(limited.add_items(history))
        assert db.sessions.load(limited.session_id, limit).to_openai(paired=True) == expected
        assert sent(OpenAIResponsesCompactionSession(limited.session_id, limited)) == expected


def test_a_reply_that_was_cut_from_its_reasoning_loses_its_id():
    assert [item.get("id") for item in paired([reply(1), reasoning(2), reply(2)])] == [
        *(None, "rs_2", "msg_2")
    ]


def test_an_unfinished_program_goes_with_its_calls():
    program = [
        {"type": "program", "call_id": "p"},
        call("a", **BY_PROGRAM),
        result("a", **BY_PROGRAM),
    ]
    history = [QUESTION, reasoning(1), *program]
    assert paired(history) == sent_by_the_sdk(history, len(history)) == [QUESTION]


def test_an_mcp_approval_is_sent_whole_or_not_at_all():
    request = {"type": "mcp_approval_request", "id": "r"}
    response = {"type": "mcp_approval_response", "approval_request_id": "r", "approve": True}
    assert paired([request, response]) == [request, response]
    assert paired([request]) == paired([response]) == []
