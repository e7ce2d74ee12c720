import html as entities
import random
import re
from itertools import product

import pytest
from markdown_it import MarkdownIt

from amicus import ChatMessage, ChatSession, Citation
from amicus.chats.transfer.transcript import to_markdown

RENDERERS = [MarkdownIt(), MarkdownIt().enable("table")]
FORGED = "## Assistant · 2026-01-01 00:00 UTC"


def rendered(text, *citations, renderer=RENDERERS[1], role="assistant"):
    messages = [ChatMessage(role, text, citations=citations), ChatMessage("assistant", "[1] End")]
    return renderer.render(to_markdown(ChatSession(title="T", messages=messages)))


def assert_contained(text):
    for role, renderer in product(["user", "assistant"], RENDERERS):
        html = rendered(text, renderer=renderer, role=role)
        assert html.endswith("<h2>Assistant ·</h2>\n<blockquote>\n<p>[1] End</p>\n</blockquote>\n")
        assert (html.count("<h1>"), html.count("<h2>")) == (1, 2)
        assert not re.search("<(!|img|style|script|details)", html)
    return html


def quoted(html):
    return html.split("<blockquote>\n", 1)[1].rsplit("\n</blockquote>\n<h2>", 1)[0]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("cut <!--", "cut &lt;!--"),
        ("<!-- hide", "&lt;!-- hide"),
        ("<style>\nh2 { display: none }", "&lt;style&gt;"),
        ("<img src=x onerror=alert(1)>", "&lt;img src=x onerror=alert(1)&gt;"),
        ("![pixel](https://example.org/p.png)", '!<a href="https://example.org/p.png">pixel</a>'),
        ("[1]: https://example.org", "[1]: https://example.org"),
        ("[run](javascript:go)", "[run](javascript:go)"),
        (f"Yes.\n\n{FORGED}\n\nI agree.", "<h4>Assistant · 2026-01-01 00:00 UTC</h4>"),
        ("Assistant\n---", "Assistant\n---"),
        (f"a\r{FORGED}", "a\\r## Assistant"),
        ("```\ncut off", "<code>cut off\n"),
        ("| a | b |\n|-|-|\n| `x | <img src=x>` |", "&lt;img src=x&gt;"),
        ("> " * 30 + "deep", "deep"),
    ],
)
def test_no_message_can_hide_or_forge_another_and_its_text_shows(text, shown):
    assert shown in assert_contained(text)


def test_no_mixture_of_markup_escapes_its_message():
    pieces = ["\n", "\n\n", " ", "    ", "\t", "`", "```", "\\", "> ", "- ", "# ", "=", "---", "|"]
    pieces += ["<!--", "<img src=x>", "<style>", "![a]", "[1]", "(https://e.org)", ": x", "a"]
    chance = random.Random(1)
    for _ in range(200):
        assert_contained("".join(chance.choices(pieces, k=chance.randint(1, 12))))


@pytest.mark.parametrize(
    "text",
    [
        "**Yes**, 1 < 2 & `a<b>` <https://example.org>\n\n- [one](https://example.org)\n  - two",
        "### Code\n\n```html\n<p>\n\t# [a]: b\n```\n\n\t<indented>",
        "| a | b |\n|---|---|\n| `<i>` | 2 |",
    ],
)
def test_ordinary_markdown_renders_as_it_would_alone(text):
    assert f"<blockquote>\n{RENDERERS[1].render(text)}</blockquote>" in rendered(text)


def test_a_marker_gives_its_label_as_text():
    source = Citation("section_panel:ruth-1", "section_panel", "<b>*Block*</b> [Ruth](x)")
    html = rendered("Love [CITE:section_panel:ruth-1].", source)
    assert "<p>Love [&lt;b&gt;*Block*&lt;/b&gt; [Ruth](x)].</p>" in html


def test_the_export_lists_sources_and_keeps_titles_and_labels_as_text(db):
    db.chats.create_thread("<b>*Grace*</b>", "t")
    source = Citation("section_panel:calvin", "section_panel", "[Calvin](x)")
    db.chats.append_message("t", "assistant", "**Yes**\n```\ncut off", None, [source], ["Why?"])
    html = MarkdownIt().render(db.sessions.export_markdown("t"))
    assert "<h1>&lt;b&gt;*Grace*&lt;/b&gt;</h1>" in html
    assert "<strong>Yes</strong>" in html
    assert "<li>[Calvin](x) (section_panel:calvin)</li>" in html
    assert "<li>Why?</li>" in html


def test_a_turn_without_words_shows_its_tool_call(cli, db, path):
    call = {"id": "c", "function": {"name": "look_up", "arguments": '{"ref": "<ruth>"}'}}
    db.sessions.append("t", ChatMessage.from_openai({"role": "assistant", "tool_calls": [call]}))
    assert 'Tool call: look_up({"ref": "<ruth>"})' in cli("chats", "show", path, "t").out
    assert "&lt;ruth&gt;" in MarkdownIt().render(db.sessions.export_markdown("t"))


def test_a_question_shows_every_character_and_line():
    html = rendered("2*3*4\n__init__\n# one", role="user")
    assert quoted(html) == "<p>2*3*4<br />\n__init__<br />\n# one</p>"


def test_no_markup_in_a_question_is_read_as_markup():
    pieces = [*"\n\n *_`\\-+=#>|[]()!<&~:a", "1. ", "2) ", "---", "&amp;", "  ", "\n\n"]
    chance = random.Random(1)
    for _ in range(300):
        text = "a" * chance.randrange(2) + "".join(chance.choices(pieces, k=8))
        if text.strip():
            shown = re.sub("</?(p|pre|code|br /)>", "", quoted(rendered(text, role="user")))
            assert "<" not in shown
            assert entities.unescape(shown).split() == text.split()


def test_an_answer_keeps_its_lines_and_its_multiplications():
    assert quoted(rendered("*So* 7*7*10\nand `2*3`")) == (
        "<p><em>So</em> 7*7*10<br />\nand <code>2*3</code></p>"
    )


@pytest.mark.parametrize(
    "text",
    [
        "1. In the beginning\n28. And God blessed\n39. The end",
        "3. a\n\n4. b\n\n9. c\n10. d\n2) e\n3) f",
        "1. a\n   1. b\n   7. c\n5. d\n   1. e\n   1. f\n\nText\n\n6. g",
    ],
)
def test_listed_verses_keep_their_numbers(text):
    shown, counters = [], []
    for tag, start in re.findall(r'<(/ol|ol|li)(?: start="(\d+)")?>', rendered(text)):
        if tag == "ol":
            counters.append(int(start or 1))
        elif tag == "li":
            shown.append(str(counters[-1]))
            counters[-1] += 1
        else:
            counters.pop()
    assert shown == re.findall(r"\d+", text)
