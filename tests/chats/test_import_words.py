"""An import keeps every word that the person saw, or counts it as left out."""

import json

import pytest

from amicus import Citation

SERMON = {"title": "A sermon", "url": "https://example.org/s"}
CITED = (Citation("https://example.org/s", "web", "A sermon"),)
MARKER_CHARACTERS = str.maketrans("⟦¦⟧", "\ue200\ue202\ue201")


@pytest.fixture
def answers(db, take):
    """Imports one chat. Gives its messages, and what was left out."""

    def run(chat):
        report = take(chat)
        assert report.skipped == ()
        return db.chats.list_messages(*report.thread_ids), set(report.left_out)

    return run


def turn(text, role="assistant", **metadata):
    content = {"content_type": "text", "parts": [text.translate(MARKER_CHARACTERS)]}
    return {"author": {"role": role}, "content": content, "metadata": metadata}


def chatgpt(message):
    return {"conversation_id": "c", "current_node": "a", "mapping": {"a": {"message": message}}}


def claude(sender="assistant", **fields):
    return {"uuid": "c", "chat_messages": [{"uuid": "a", "sender": sender, **fields}]}


def open_webui(**fields):
    return {"id": "c", "history": {"messages": {"a": {"role": "assistant", **fields}}}}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "See ⟦url¦the sermon¦https://example.org/s⟧ too.",
            "See [the sermon](https://example.org/s) too.",
        ),
        ("⟦url¦a] b¦https://example.org/a_(b⟧", r"[a\] b](https://example.org/a_%28b)"),
        ("See ⟦url¦the sermon¦turn0search1⟧.", "See the sermon."),
        (r'Read ⟦entity¦["book","The \"Confessions\"",0]⟧.', 'Read The "Confessions".'),
        (r'⟦entity¦["people","S\u00f8ren"]⟧', "Søren"),
        ('So ⟦genui¦{"math_block_widget":{"content":"a^2+b^2"}}⟧.', "So a^2+b^2."),
        ("Watch ⟦video¦Ruth, read aloud¦turn0search2⟧", "Watch Ruth, read aloud"),
        ("Cut ⟦url¦the ser", "Cut url the ser"),
    ],
)
def test_a_chatgpt_marker_keeps_its_visible_words(answers, text, words):
    (answer,), left_out = answers(chatgpt(turn(text)))
    assert (answer.content, left_out) == (words, set())


@pytest.mark.parametrize(
    "marker",
    [
        *("⟦cite¦turn0search1⟧", "⟦filecite¦turn0file0⟧", "【3†source】", "⟦of_next_year¦x⟧"),
        *('⟦genui¦{"weather":{"city":"Rome"}}⟧', "⟦entity¦[broken⟧"),
    ],
)
def test_a_chatgpt_marker_without_words_is_counted(answers, marker):
    (answer,), left_out = answers(chatgpt(turn(f"Yes {marker}.")))
    assert (answer.content, left_out) == ("Yes.", {"1 widget or source mark"})


@pytest.mark.parametrize(
    "metadata",
    [
        {"citations": [{"start_ix": 4, "metadata": {"type": "webpage", **SERMON}}]},
        {"content_references": [{"type": "webpage", **SERMON}]},
        {
            "content_references": [
                {"type": "grouped_webpages", "items": [SERMON]},
                {"type": "image_group", "images": [{"url": "https://example.org/p.png"}]},
                {"type": "sources_footnote", "sources": [SERMON, {"url": "javascript:go"}]},
            ]
        },
    ],
)
def test_chatgpts_web_sources_are_the_answers_citations(answers, metadata):
    (answer,), left_out = answers(chatgpt(turn("Yes. ⟦cite¦turn0search1⟧", **metadata)))
    assert (answer.content, answer.citations, left_out) == ("Yes.", CITED, set())


def test_a_chatgpt_research_report_is_the_answer(answers):
    report = turn("# Ruth ⟦cite¦turn1view0⟧", content_references=[{"items": [SERMON]}])
    state = {"widget_state": json.dumps({"status": "completed", "report_message": report})}
    (answer,), left_out = answers(chatgpt(turn("", "tool", chatgpt_sdk=state)))
    assert (answer.role, answer.content, answer.citations) == ("assistant", "# Ruth", CITED)
    assert left_out == set()


@pytest.mark.parametrize("state", ["{broken", '{"report_message": null}'])
def test_a_chatgpt_tool_turn_without_a_report_is_counted(answers, state):
    chat = chatgpt(turn("", "tool", chatgpt_sdk={"widget_state": state}))
    assert answers(chat) == ([], {"1 tool call or result"})


TAGGED = 'Here.\n<antThinking>Hm</antThinking>\n<antArtifact id="a">\nx\n</antArtifact>\nDone.'


@pytest.mark.parametrize("fields", [{"text": TAGGED}, {"content": [{"text": TAGGED}]}])
def test_claudes_own_tags_are_left_out_and_counted(answers, fields):
    (answer,), left_out = answers(claude(**fields))
    assert answer.content == "Here.\nDone."
    assert left_out == {"1 block of reasoning", "1 tool call or result"}


def test_those_tags_stay_where_the_person_typed_them(answers):
    (question,), left_out = answers(claude("human", text=TAGGED))
    assert (question.content, left_out) == (TAGGED, set())


@pytest.mark.parametrize(
    ("blocks", "counted"),
    [([{"type": "thinking"}, {"type": "tool_use"}], {"1 block of reasoning"}), ([], set())],
)
def test_no_reply_is_made_of_claudes_notice_that_a_block_is_not_supported(answers, blocks, counted):
    notice = "```\nThis block is not supported on your current device yet.\n```\n"
    assert answers(claude(text=notice, content=blocks)) == (
        [],
        {"1 message with no text", "1 tool call or result", *counted},
    )


def test_claudes_web_sources_are_kept_and_an_unknown_block_is_counted(answers):
    blocks = [{"type": "text", "text": "Yes.", "citations": [{"details": SERMON}]}, {"type": "map"}]
    (answer,), left_out = answers(claude(content=blocks))
    assert (answer.citations, left_out) == (CITED, {"1 widget or source mark"})


def test_an_internal_turn_of_open_webui_is_left_out_and_counted(answers):
    assert answers(open_webui(content="x", meta={"internal": True})) == ([], {"1 hidden message"})


@pytest.mark.parametrize("text", ["", "Yes.", '<details type="reasoning">Hm</details>\nYes.'])
def test_open_webuis_output_items_are_each_counted_once(answers, text):
    output = [{"type": kind} for kind in ("reasoning", "function_call", "function_call_output")]
    output.append({"type": "message", "content": [{"type": "output_text", "text": "Yes."}]})
    (answer,), left_out = answers(open_webui(content=text, output=output))
    assert answer.content == "Yes."
    assert left_out == {"1 block of reasoning", "2 tool calls and results"}


def test_open_webuis_sources_and_follow_ups_are_kept_or_counted(answers):
    sources = [
        {"source": {"name": "A sermon", "url": SERMON["url"]}},
        {"source": {"name": "a.pdf"}},
    ]
    (answer,), left_out = answers(open_webui(content="Yes.", sources=sources, followUps=["Why?"]))
    assert (answer.citations, answer.follow_ups) == (CITED, ("Why?",))
    assert left_out == {"1 widget or source mark"}
