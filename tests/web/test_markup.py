import re
from html import unescape
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amicus import Citation
from amicus.web import markup

PIECES = [
    *("<script>", "<img src=x onerror=y>", "<", ">", '"', "&#106;", "\\", " ", "\n", "\n\n", "a"),
    *("[a](", "![a](", ")", "[a]", "[a]: ", "javascript:", "data:", "https://a.test", "//a.test"),
    *("```", "`", "*", "> ", "- ", "# ", "|a|\n|:-:|\n", "א"),
    *("$", "$$", "\\(", "\\)", "\\[", "\\]"),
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
    *("span", "table", "thead", "tbody", "tr", "th", "td"),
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


def formulas(text):
    found = re.findall('<span class="formula">(.*?)</span>', markup.render(text), re.DOTALL)
    return [unescape(each) for each in found]


@pytest.mark.parametrize(
    "formula",
    [
        r"\(a_1 * b_1 * \{c\} < d\)",
        r"\[a \\[2pt] b\]",
        r"\(n\)",
        r"\(sin(x) + cos(x)\)",
        r"\[E=mc^2\]",
        r"\[\text{a day}\]",
        r"\[x_i\]",
        r"\[a*b*c\]",
        r"\[ 2x - 3 \]",
        "\\[\nx\n\\]",
        r"$\{x\} \, \$5$",
        "$$\na \\\\\n\n+ b\n=\n# c\n$$",
        "\\begin{align*}\n\\begin{cases} a \\\\\n- b \\end{cases}\n\\end{align*}",
    ],
)
@pytest.mark.parametrize(("first", "rest"), [("", ""), ("So:\n", ""), ("> ", "> "), ("1. ", "   ")])
def test_a_formula_keeps_every_character_wherever_it_stands(formula, first, rest):
    assert formulas(first + formula.replace("\n", f"\n{rest}") + ".\n\nEnd") == [formula]


@pytest.mark.parametrize(
    "text",
    [
        "From $5 to **$10**, or $15-$20",
        "From **5$** to **10$**",
        "Set $HOME or `$PATH`, and `\\(a\\)`",
        "```\n$$\na\n$$\n```",
        r"[\[1\] A title](https://a.test)",
        r"A star \*, \$5$ and a lone \(",
    ],
)
def test_prices_code_and_escapes_are_not_taken_for_formulas(text):
    assert formulas(text) == []


@pytest.mark.parametrize(
    ("text", "html"),
    [
        (r"He sayeth \[sic\] so", "He sayeth [sic] so"),
        (r"\[T\]he word \[...\] of \[the LORD\]\[1\]", "[T]he word [...] of [the LORD][1]"),
        (r"\[Gen. 1:1-3\] \[חֶסֶד\] \[ \] \[^1\]", "[Gen. 1:1-3] [חֶסֶד] [ ] [^1]"),
        (r"\[thus *in* _a_ copy\]", "[thus <em>in</em> <em>a</em> copy]"),
        (r"\[a\_b \* <b>\]", "[a_b * &lt;b&gt;]"),
        ("\\[two\nlines\\]", "[two<br>\nlines]"),
        (r"Paul \(see Acts 9\)", "Paul (see Acts 9)"),
        (r"\[sic\][section_panel:a]", "[sic]<cite>[Calvin]</cite>"),
        (r"\[see [CITE:section_panel:a]\]", "[see <cite>[Calvin]</cite>]"),
        (r"\[section_panel:a\]", "[section_panel:a]"),
        (r"\[sic\] \[x^2\]", r'[sic] <span class="formula">\[x^2\]</span>'),
        (r"`\[sic\]`", r"<code>\[sic\]</code>"),
    ],
)
def test_escaped_brackets_around_words_are_plain_brackets(text, html):
    cited = [Citation("section_panel:a", "section_panel", "Calvin")]
    assert markup.render(text, cited) == f'<p dir="ltr">{html}</p>\n'


def test_the_words_of_a_link_or_an_image_lose_their_escapes():
    text = r"[\[a=b\] c](https://a.test) ![\[1\] <b>\_map](https://a.test)"
    assert re.findall(">([^<]*)</a>", markup.render(text)) == ["[a=b] c", "[1] &lt;b&gt;_map"]


def test_a_persons_own_backslashes_stay():
    assert markup.verbatim(r"\[sic\] \*").striptags() == r"\[sic\] \*"


@pytest.mark.parametrize("chunk_id", ["javascript:alert(1)", "section_panel:a", "https://", "//a"])
def test_only_a_web_address_makes_a_source_a_link(chunk_id):
    assert markup.web_link(Citation(chunk_id, "web", "A page")) is None


def test_a_source_names_the_host_that_its_link_leads_to():
    link = markup.web_link(Citation("https://a.test\\@b.test/x y", "web", "A page"))
    assert link == ("https://a.test%5C@b.test/x%20y", "b.test")
