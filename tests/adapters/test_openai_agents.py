import asyncio
import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from agents import (
    Agent,
    OpenAIChatCompletionsModel,
    OpenAIResponsesCompactionSession,
    Runner,
    Session,
    SQLiteSession,
    function_tool,
    set_tracing_disabled,
)
from agents.extensions.memory import EncryptedSession
from openai import AsyncOpenAI

import amicus
from amicus.adapters.openai_agents import AmicusSession
from tests import model_server

set_tracing_disabled(True)


@pytest.fixture
def db(user):
    with amicus.open(user.path) as database:
        yield database


def some_item(rng):
    words = rng.choice(["", " ", "χάρις", "a\n\nb", "\0"])
    reply = {"type": "output_text", "text": words, "annotations": []}
    image = {"type": "input_image", "image_url": "data:,", "detail": "auto"}
    return rng.choice(
        [
            {"role": rng.choice(["user", "assistant", "system"]), "content": words},
            {"role": "user", "content": [{"type": "input_text", "text": words}, image]},
            {"type": "message", "id": "same", "role": "assistant", "content": [reply, reply]},
            {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": words},
            {"type": "function_call", "call_id": "c", "name": "f", "arguments": words},
            {"type": "function_call_output", "call_id": "c", "output": words},
            {"type": "item_reference", "id": "msg"},
            {"type": "of_next_year", "value": [rng.random(), None]},
        ]
    )


@pytest.mark.parametrize("seed", range(2))
def test_it_agrees_with_the_sdks_own_session(db, seed):
    rng, settings = random.Random(seed), {"limit": 3} if seed % 2 else None
    # What the settings' own limit cuts is compared below, by what the runner then sends.
    limits = [-1, 0, 1, 2, 5, 100, *([] if settings else [None])]

    async def compare(pairs):
        for _ in range(60):
            ours, theirs = rng.choice(pairs)
            name, *arguments = rng.choices(
                [
                    ("add_items", [some_item(rng) for _ in range(rng.randrange(5))]),
                    ("get_items", rng.choice(limits)),
                    ("pop_item",),
                    ("clear_session",),
                ],
                weights=[8, 6, 6, 1],
            )[0]
            assert await getattr(ours, name)(*arguments) == await getattr(theirs, name)(*arguments)
            assert await ours.get_items(1000) == await theirs.get_items(1000)
            assert all(m.content.strip() for m in db.chats.list_messages(ours.session_id))

    with (
        closing(SQLiteSession("a", session_settings=settings)) as a,
        closing(SQLiteSession("b", session_settings=settings)) as b,
    ):
        asyncio.run(compare([(AmicusSession(db, s.session_id, settings), s) for s in (a, b)]))


@function_tool
def look_up_word(word: str) -> str:
    return f"{word} is steadfast love"


@pytest.mark.parametrize("settings", [None, {"limit": 2}])
def test_the_runner_sends_what_it_would_with_the_sdks_own_session(db, settings):
    async def converse(session):
        with model_server.serving() as server:
            async with AsyncOpenAI(base_url=server.url, api_key="none") as client:
                model = OpenAIChatCompletionsModel("m", client)
                agent = Agent("Amicus", model=model, tools=[look_up_word])
                await Runner.run(agent, "What is hesed?", session=session)
                async for _ in Runner.run_streamed(
                    agent, "Thanks", session=session
                ).stream_events():
                    pass
            return server.requests, await session.get_items(100)

    session = AmicusSession(db, "s", settings)
    assert isinstance(session, Session)
    with closing(SQLiteSession("s", session_settings=settings)) as reference:
        assert asyncio.run(converse(session)) == asyncio.run(converse(reference))
    assert [message.content for message in db.chats.list_messages("s")] == [
        "What is hesed?",
        "About that: hesed is steadfast love",
        "Thanks",
        "About that: Thanks",
    ]


def test_the_loop_runs_while_a_write_waits_and_a_cancelled_write_settles_first(db, user):
    item, session = {"role": "user", "content": "Peace"}, AmicusSession(db, "s")

    async def scenario(app):
        app.execute("BEGIN IMMEDIATE")
        adding = asyncio.create_task(session.add_items([item]))
        await asyncio.sleep(0.05)
        assert await session.get_items() == []
        adding.cancel()
        await asyncio.sleep(0.05)
        assert not adding.done()
        app.rollback()
        with pytest.raises(asyncio.CancelledError):
            await adding
        assert await session.get_items() == [item]

    with closing(sqlite3.connect(user.path, isolation_level=None)) as app:
        asyncio.run(scenario(app))


def test_a_bad_item_adds_none_of_its_batch(db):
    session = AmicusSession(db, "s")
    with pytest.raises(amicus.InvalidInputError, match="needs a role"):
        asyncio.run(session.add_items([{"role": "user", "content": "Peace"}, {}]))
    assert db.sessions.load("s") is None


def test_the_store_loads_no_engine_and_no_sdk(user):
    script = f"""
import sys, amicus
with amicus.open({str(user.path)!r}) as db, db.usage.reserve(1):
    db.sessions.append("s", amicus.ChatMessage.from_openai({{"type": "reasoning"}}))
print(*{{"agents", "openai", "dagster", "duckdb", "polars"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"


QUESTION = {"role": "user", "content": "Who was Ruth?"}
ANSWER = {"role": "assistant", "content": "A Moabite."}


def test_encrypted_items_are_kept_and_the_app_sees_none(db):
    session = EncryptedSession("s", AmicusSession(db, "s"), "a key for this test")
    asyncio.run(session.add_items([QUESTION, ANSWER]))
    assert asyncio.run(session.get_items()) == [QUESTION, ANSWER]
    assert asyncio.run(session.pop_item()) == ANSWER
    assert db.chats.list_messages("s") == []
    assert "Ruth" not in db.sessions.export_json()


@pytest.mark.parametrize("title", ["Ruth", None])
def test_compaction_keeps_the_title_the_pin_and_the_chapter(db, title):
    async def compact(url):
        async with AsyncOpenAI(base_url=url, api_key="none") as client:
            session = OpenAIResponsesCompactionSession("s", AmicusSession(db, "s"), client=client)
            await session.add_items([QUESTION, ANSWER])
            await session.run_compaction({"force": True, "compaction_mode": "input"})
            return await session.get_items()

    db.chats.create_thread(title, "s", "ruth/1")
    db.chats.set_pinned("s", True)
    with model_server.serving() as server:
        assert asyncio.run(compact(server.url)) == [model_server.SUMMARY]
    thread = db.chats.get_thread("s")
    assert (thread.title, thread.pinned) == (title or "Who was Ruth?", True)
    assert thread.chapter_ref == "ruth/1"


def test_a_cleared_session_is_deleted_and_its_question_does_not_come_back_as_a_title(db):
    session = AmicusSession(db, "s")
    asyncio.run(session.add_items([QUESTION, ANSWER]))
    asyncio.run(session.clear_session())
    assert db.chats.get_thread("s") is None
    asyncio.run(session.add_items([{"role": "user", "content": "And Naomi?"}]))
    assert db.chats.get_thread("s").title == "And Naomi?"
