import re
from html import unescape
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amicus.web import markup

PIECES = [
    *("<script>", "<img src=x onerror=y>", "<", ">", '"', "&#106;", "\\", " ", "\n", "\n\n", "a"),
    *("[a](", "![a](", ")", "[a]", "[a]: ", "javascript:", "data:", "https://a.test", "//a.test"),
    *("```", "`", "*", "> ", "- ", "# ", "|a|\n|:-:|\n", "א"),
]
HARMLESS_TAGS = {
    *(
        "div",
        "p",
        "br",
        "hr",
        "a",
        "em",
        "strong",
        "code",
        "pre",
        "blockquote",
        "ul",
        "li",
        "h1",
        "h2",
    ),
    *("table", "thead", "tbody", "tr", "th", "td"),
}


def elements(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_text_becomes_active_markup(text):
    for tag, attributes in elements(markup.render(text)):
        assert tag in HARMLESS_TAGS
        assert set(attributes) <= {"dir", "class", "href", "title", "target", "rel"}
        assert (attributes.get("href") or "https://").startswith("https://")


def test_a_link_opens_apart_from_the_page():
    link = {"href": "https://a.test", "target": "_blank", "rel": "noopener noreferrer"}
    assert ("a", link) in elements(markup.render("[a](https://a.test)"))


def test_an_image_is_a_link_and_a_footnote_is_not_hidden():
    html = markup.render("![](https://a.test/map.png)\n\n[1]: https://b.test")
    assert [tag for tag, _ in elements(html)] == ["p", "a", "p"]
    assert ">https://a.test/map.png</a>" in html
    assert "[1]: https://b.test" in html


@pytest.mark.parametrize("text", ["#", "-", "***", ">"])
def test_an_answer_of_markup_alone_is_not_an_empty_bubble(text):
    assert markup.render(text).striptags() == text


def test_a_search_term_is_marked_literally_in_any_case():
    assert markup.marked("<b> ΛΌΓΟΣ. λόγος!", "λόγος.") == "&lt;b&gt; <mark>ΛΌΓΟΣ.</mark> λόγος!"


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), st.sampled_from(PIECES))
def test_marking_adds_marks_and_changes_nothing_else(text, wanted):
    shown = markup.render(text)
    unmarked = re.sub("</?mark>", "", markup.marked(shown, wanted))
    assert elements(unmarked) == elements(shown)
    assert unescape(unmarked) == unescape(str(shown))


def test_a_match_is_marked_across_lines_and_list_items():
    html = markup.marked(markup.render("- one\n  two\n- *three* four"), "one two three")
    assert re.findall("<mark>(.*?)</mark>", html, re.DOTALL) == ["one", "\ntwo", "three"]


@pytest.mark.parametrize(
    ("text", "direction"),
    [
        ("בְּרֵאשִׁית בָּרָא אֱלֹהִים", "rtl"),
        ("Gen 1:1 בְּרֵאשִׁית בָּרָא אֱלֹהִים", "rtl"),
        ("חֶסֶד means steadfast love.", "ltr"),
        ("Ἐν ἀρχῇ ἦν ὁ λόγος", "ltr"),
        ("🙂", "ltr"),
    ],
)
def test_a_block_runs_the_way_most_of_its_words_do(text, direction):
    expected = [("blockquote", {"dir": direction}), ("p", {"dir": direction})]
    assert elements(markup.render(f"> {text}")) == expected


def test_a_very_long_message_is_shown_whole_as_plain_text():
    html = markup.render("<b>**a**" * markup.PLAIN_ABOVE_CHARACTERS)
    assert [tag for tag, _ in elements(html)] == ["div"]
    assert html.count("&lt;b&gt;**a**") == markup.PLAIN_ABOVE_CHARACTERS


@pytest.mark.parametrize("marker", ["> ", "- "])
def test_no_depth_of_nesting_hides_text(marker):
    assert [
        depth for depth in range(40) if "end" not in markup.render(f"{marker * depth}end")
    ] == []
