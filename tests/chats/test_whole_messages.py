"""What a model API sends and returns is stored whole, and the app sees only its words."""

import json
import pickle
from dataclasses import is_dataclass, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage
from pydantic import TypeAdapter
from typing_extensions import is_typeddict

import amicus
from amicus import ChatMessage, ChatSession
from amicus.chats.model import forms, tool_calls, validation


def call(key):
    function = {"name": "look_up", "arguments": '{"ref": "Ruth 1"}'}
    return {"id": key, "type": "function", "function": function}


def calling(*keys, content=None):
    return {"role": "assistant", "content": content, "tool_calls": [call(key) for key in keys]}


def result(key):
    return {"role": "tool", "tool_call_id": key, "content": "In the days of the judges"}


def text(words, kind="text"):
    return {"type": kind, "text": words}


QUESTION = {"role": "user", "content": "Who was Ruth?"}
ANSWER = {"role": "assistant", "content": "A Moabite."}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
PARTS = {"role": "user", "content": [text("This page"), IMAGE, text("says what?")]}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [text("Think", "summary_text")]}
FUNCTION_CALL = {"type": "function_call", "call_id": "c", "name": "look_up", "arguments": "{}"}
FUNCTION_OUTPUT = {"type": "function_call_output", "call_id": "c", "output": "Ruth 1"}


def store(db, *items):
    return db.sessions.save(ChatSession(id="s", messages=[*map(ChatMessage.from_openai, items)]))


def seen_by(app):
    return [words for (words,) in app.execute("SELECT content FROM amicus_messages ORDER BY rowid")]


def test_a_tool_call_loads_back_equal_and_the_app_sees_two_messages(db, app):
    history = [QUESTION, calling("c"), result("c"), ANSWER]
    store(db, *history)
    assert db.sessions.load("s").to_openai() == history
    assert seen_by(app) == ["Who was Ruth?", "A Moabite."]


def test_content_parts_load_back_equal_and_their_text_is_seen_and_found(db, app):
    store(db, PARTS)
    assert db.sessions.load("s").to_openai() == [PARTS]
    assert seen_by(app) == ["This page\n\nsays what?"]
    assert db.chats.get_thread("s").title == "This page says what?"
    assert [hit.message_id for hit in db.chats.search("says what") if hit.message_id]


@pytest.mark.parametrize(
    ("item", "seen"),
    [
        (calling("c", content="Let me look."), ["Let me look."]),
        (calling("c", content="\n\n"), []),
        ({"role": "assistant", "tool_calls": [call("c")]}, []),
        ({"role": "assistant", "content": ""}, []),
        ({"role": "user", "content": [IMAGE]}, []),
        ({"role": "user", "content": []}, []),
        ({"role": "user", "content": [text(""), text("a\n\nb"), text("")]}, ["a\n\nb"]),
        ({"role": "assistant", "content": None, "refusal": "I cannot."}, ["I cannot."]),
        ({"role": "assistant", "audio": {"id": "a", "transcript": "Peace"}}, ["Peace"]),
        (ANSWER | {"reasoning_content": "Hm", "x": {"y": [1.5, None, "\0"]}}, ["A Moabite."]),
        ({"role": "developer", "content": "Be brief.", "name": "app"}, []),
        ({"type": "message", "role": "assistant", "content": [text("Hi", "output_text")]}, ["Hi"]),
        (REASONING | {"content": [text("Think", "reasoning_text")]}, []),
        (FUNCTION_CALL, []),
        (FUNCTION_OUTPUT, []),
        ({"type": "computer_call_output", "call_id": "c", "output": {"image_url": "x"}}, []),
        ({"id": "msg_1"}, []),
    ],
)
def test_every_kind_of_item_loads_back_equal_and_none_is_a_blank_bubble(db, app, item, seen):
    saved = store(db, item)
    assert saved.to_openai() == [item]
    assert seen_by(app) == seen
    before = db.chats.revision()
    assert db.sessions.save(saved) == saved
    assert db.chats.revision() == before


names = st.sampled_from(["type", "text", "content", "refusal", "audio", "transcript", "output"])
words = st.text("a\n", max_size=3) | st.sampled_from(["text", "refusal", "x_output"])
data = st.recursive(
    st.none() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
)
parts = st.lists(words.map(text) | data, max_size=4)


@given(st.dictionaries(names, data), st.none() | words | parts, words)
def test_any_message_comes_back_equal_and_takes_new_words(others, content, new):
    item = others | {"role": "user", "content": content}
    message = ChatMessage.from_openai(item)
    assert validation.message(message) == message
    assert message.to_openai() == item
    assert ChatMessage.from_openai(replace(message, content=new).to_openai()).content == new


def test_the_clients_own_objects_are_taken():
    reply = ChatCompletionMessage.model_validate(calling("c") | {"reasoning": "Hm"})
    assert ChatMessage.from_openai(reply).to_openai() == calling("c") | {"reasoning": "Hm"}
    rebuilt = {"role": "assistant", "content": None, "tool_calls": reply.tool_calls}
    assert ChatMessage.from_openai(rebuilt).to_openai() == calling("c")


def test_a_message_shares_nothing_with_the_callers_dictionaries():
    item = calling("c")
    message = ChatMessage.from_openai(item)
    item["tool_calls"].clear()
    message.to_openai()["tool_calls"].clear()
    assert message.to_openai() == calling("c")


@pytest.mark.parametrize(
    ("item", "edited"),
    [
        (calling("c"), calling("c", content="New")),
        (PARTS, {"role": "user", "content": [text("New"), IMAGE]}),
        ({"role": "user", "content": [IMAGE]}, {"role": "user", "content": [text("New"), IMAGE]}),
        (
            {"type": "message", "role": "assistant", "content": []},
            {
                "type": "message",
                "role": "assistant",
                "content": [text("New", "output_text") | {"annotations": []}],
            },
        ),
    ],
)
def test_the_stored_form_follows_a_change_of_text(db, app, item, edited):
    session = store(db, QUESTION, item, result("c"), ANSWER)
    db.sessions.save(session.with_message(replace(session.messages[1], content="New")))
    assert db.sessions.load("s").to_openai() == [QUESTION, edited, result("c"), ANSWER]
    assert seen_by(app) == ["Who was Ruth?", "New", "A Moabite."]
    assert "This page" not in "".join(app.iterdump())


def test_a_streamed_reply_appears_with_its_first_word_and_gains_its_calls(db, app):
    for item, seen in [
        ({"role": "assistant", "content": ""}, []),
        ({"role": "assistant", "content": "Well"}, ["Well"]),
        (calling("c", content="Well"), ["Well"]),
        (calling("c"), []),
    ]:
        reply = ChatMessage.from_openai(item, message_id="m")
        assert db.sessions.save(ChatSession(id="s", messages=[reply])).to_openai() == [item]
        assert seen_by(app) == seen


@pytest.mark.parametrize("new", ["New", ""])
def test_words_that_the_app_changes_are_the_ones_that_come_back(db, app, new):
    store(db, PARTS)
    app.execute("UPDATE amicus_messages SET content = ?", (new,))
    edited = {"role": "user", "content": [text(new), IMAGE]}
    db.sessions.append("s", ChatMessage.from_openai(ANSWER))
    assert db.sessions.load("s").to_openai() == [edited, ANSWER]


@pytest.mark.parametrize("table", ["amicus_messages", "amicus_threads"])
def test_what_the_app_deletes_takes_its_form_along(db, app, table):
    store(db, PARTS)
    assert "base64" in "".join(app.iterdump())
    app.execute(f"DELETE FROM {table}")
    assert "base64" not in "".join(app.iterdump())


def test_a_damaged_form_is_logged_and_the_words_remain(db, app, caplog):
    store(db, PARTS, calling("c"))
    app.execute("UPDATE amicus_pipeline_forms SET form_json = '{'")
    loaded = db.sessions.load("s")
    assert [item["content"] for item in loaded.to_openai()] == ["This page\n\nsays what?", ""]
    assert loaded.messages[0].message_id in caplog.text
    db.sessions.save(loaded.with_message(ChatMessage.from_openai(ANSWER)))
    assert seen_by(app) == ["This page\n\nsays what?", "A Moabite."]


def test_half_a_surrogate_pair_is_mended_in_the_form_too(db):
    (item,) = store(db, ANSWER | {"name": "a\ud83d"}).to_openai()
    assert item["name"] == "a\ufffd"


def test_a_photograph_may_be_larger_than_the_limit_on_words(db):
    photograph = {
        "role": "user",
        "content": [{"type": "input_image", "image_url": "A" * 5 * 2**20}],
    }
    assert store(db, photograph).to_openai() == [photograph]
    with pytest.raises(amicus.LimitError, match="32 MiB"):
        store(db, ANSWER | {"x": "A" * 32 * 2**20})


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ("Hello", "a dictionary, not str"),
        ({"content": "Hello"}, "needs a role"),
        ({"role": None, "content": "Hello"}, "role must be text"),
        (
            {"role": "tool", "content": {"verse": 1}},
            "content must be text, a list of parts or null",
        ),
        (ANSWER | {"x": b"bytes"}, "type bytes"),
        (ANSWER | {"x": float("nan")}, "JSON data"),
        (ANSWER | {"x": json.loads("[" * 50 + "]" * 50)}, "limit of 50 levels"),
    ],
)
def test_what_is_not_a_message_is_refused_with_its_cause(item, cause):
    with pytest.raises(amicus.InvalidInputError, match=cause):
        ChatMessage.from_openai(item)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (replace(ChatMessage.from_openai(REASONING), content="Words"), "no place for content"),
        (ChatMessage("user", "Hi", form="[]"), "must come from ChatMessage.from_openai"),
        (ChatMessage("user", "Hi", form={}), "must be text, not dict"),
        (QUESTION, "ChatMessage.from_openai makes one"),
    ],
)
def test_a_message_that_cannot_be_stored_whole_is_refused(db, message, cause):
    with pytest.raises(amicus.InvalidInputError, match=cause):
        db.sessions.append("s", message)


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ([calling("c"), result("c"), calling("c"), result("c")], None),
        ([REASONING, FUNCTION_CALL, FUNCTION_OUTPUT, ANSWER], None),
        ([result("c"), ANSWER], [ANSWER]),
        (
            [calling("c"), result("c"), calling("c"), QUESTION],
            [calling("c"), result("c"), QUESTION],
        ),
        ([calling("a", "b"), result("b")], [calling("b"), result("b")]),
        ([calling("c", content="A Moabite.")], [ANSWER]),
        ([FUNCTION_OUTPUT, QUESTION], [QUESTION]),
        ([QUESTION, FUNCTION_CALL], [QUESTION]),
        ([REASONING, FUNCTION_CALL, QUESTION], [QUESTION]),
    ],
)
def test_paired_leaves_out_calls_and_results_that_lack_each_other(history, expected):
    session = ChatSession(messages=[*map(ChatMessage.from_openai, history)])
    assert session.to_openai() == history
    assert session.to_openai(paired=True) == (expected or history)


def test_calls_results_and_attachments_can_be_read_from_both_apis():
    assert tool_calls.calls(calling("c")) == [
        tool_calls.ToolCall("c", "look_up", '{"ref": "Ruth 1"}')
    ]
    assert tool_calls.calls(FUNCTION_CALL) == [tool_calls.ToolCall("c", "look_up", "{}")]
    search = {"type": "web_search_call", "action": {"query": "רות"}}
    assert tool_calls.calls(search) == [tool_calls.ToolCall(None, "web_search", '{"query": "רות"}')]
    answered = [tool_calls.answered_id(each) for each in (result("c"), FUNCTION_OUTPUT, ANSWER)]
    assert answered == ["c", "c", None]
    assert forms.attachments(PARTS) == ["image_url"]


def test_a_session_survives_pydantic_and_pickle_and_stays_partial(db):
    store(db, QUESTION, calling("c"), result("c"))
    part, adapter = db.sessions.load("s", last=2), TypeAdapter(ChatSession)
    assert adapter.json_schema()["title"] == "ChatSession"
    for copy in (adapter.validate_json(adapter.dump_json(part)), pickle.loads(pickle.dumps(part))):
        assert (copy, hash(copy)) == (part, hash(part))
        assert len(db.sessions.save(copy, replace=True).messages) == 3


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in amicus.__all__
        if is_dataclass(getattr(amicus, name)) or is_typeddict(getattr(amicus, name))
    ],
)
def test_pydantic_takes_each_public_result_type(name):
    assert TypeAdapter(getattr(amicus, name)).json_schema()["properties"]
