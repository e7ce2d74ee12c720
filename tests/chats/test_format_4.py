"""A file that format 4's own code wrote. Never make it again: a later format adds its own."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

import amicus
from amicus import ChatMessage, Citation

FIXTURES = Path(__file__).parents[1] / "fixtures"
CALL = {"id": "c", "type": "function", "function": {"name": "look_up", "arguments": '"χάρις"'}}
CHAT = [
    {"role": "system", "content": "Be brief."},
    {
        "role": "user",
        "content": [
            {"type": "text", "text": "On this page"},
            {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
            {"type": "text", "text": "what is χάρις?"},
        ],
    },
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c", "content": "romans 3:24"},
    {"role": "assistant", "content": "A gift.", "reasoning_content": "It is grace."},
]
RESPONSES = [
    {"role": "user", "content": "Who was Ruth?"},
    {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "AAAA"},
    {"type": "function_call", "call_id": "c", "name": "look_up", "arguments": "{}"},
    {"type": "function_call_output", "call_id": "c", "output": "ruth 1:4"},
    {
        "type": "message",
        "id": "msg",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "A Moabite.", "annotations": []}],
    },
]


def opened(name, tmp_path):
    return amicus.open(shutil.copyfile(FIXTURES / name, tmp_path / name))


@pytest.mark.parametrize("written_to", [False, True])
def test_it_opens_whole(tmp_path, written_to):
    with opened("format-4.db", tmp_path) as db:
        if written_to:  # The first write applies any later migration.
            db.chats.create_thread()
        chat, responses = db.sessions.load("chat"), db.sessions.load("responses")
        seen = [message.content for message in db.chats.list_messages("chat")]
        assert db.usage.this_month("2026-11-03") == 2
        assert db.chats.get_thread("chat").pinned

    assert (chat.to_openai(), responses.to_openai()) == (CHAT, RESPONSES)
    assert seen == ["On this page\n\nwhat is χάρις?", "A gift."]
    assert (chat.title, chat.model, chat.provider) == ("Grace", "a-model", "a-provider")
    assert (chat.chapter_ref, responses.title) == ("romans/3", "Who was Ruth?")
    assert [(message.message_id, message.created_at) for message in chat.messages] == [
        (f"chat-{n}", datetime(2026, 11, 3, 9, n, tzinfo=UTC)) for n in range(5)
    ]
    assert chat.messages[-1].citations == (Citation("c1", "section_panel", "Calvin", "calvin"),)
    assert chat.messages[-1].follow_ups == ("And faith?",)


def test_a_format_3_thread_reads_from_its_end_and_takes_whole_messages(tmp_path):
    with opened("format-3.db", tmp_path) as db:
        before = db.sessions.load("grace")
        assert db.sessions.load("grace", last=3).messages == before.messages[1:]
        db.sessions.append("grace", *map(ChatMessage.from_openai, CHAT))
        assert db.sessions.load("grace").to_openai() == before.to_openai() + CHAT
