"""People's text as HTML. Everywhere else, the templates escape it."""

import html
import re
from collections import deque
from collections.abc import Sequence
from itertools import groupby
from string import punctuation, whitespace
from typing import NamedTuple

import regex
from markdown_it import MarkdownIt
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape

from amicus import Citation
from amicus.chats.model import markers
from amicus.chats.search import matching
from amicus.web import formulas

# Markdown is slow on a pasted book, and a thread is rendered again whenever the file changes.
PLAIN_ABOVE_CHARACTERS = 50_000
_NESTING = 20  # The parser drops what lies deeper.

_SAFE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_WEB_ADDRESS = re.compile(r"https?://(?:[^/?#]*@)?(?P<host>[^/?#:@]+)", re.IGNORECASE)
_TAG = re.compile(r"(<[^>]*>)")  # Enough for our own HTML, where any other < or > is escaped.
_LINE_END = re.compile(r"(?<=.)\n\Z")  # The end of a block says as much.
_TIMES = re.compile(r"(?<=\d)\*+(?=\d)")
_WORD = regex.compile(r"(?:([\p{Hebrew}\p{Arabic}\p{Syriac}])|\p{L})[\p{L}\p{M}]*")
_DIRECTION_SAMPLE = 1_000


class WebLink(NamedTuple):
    address: str
    host: str


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return _SAFE_LINK.match(url) is not None


def render(text: str, citations: Sequence[Citation] = ()) -> Markup:
    """An answer, as Markdown unless that would lose some of it."""
    if len(text) <= PLAIN_ABOVE_CHARACTERS and text.strip(punctuation + whitespace):
        tokens = _parser.parse(text, {"citations": citations})
        if all(token.level < _NESTING - 1 for token in tokens):
            return Markup(_parser.renderer.render(tokens, _parser.options, {}))
    return verbatim(markers.labelled(text, citations))


def verbatim(text: str) -> Markup:
    """Every character as it was typed. Each line runs in its own direction."""
    lines = text.splitlines(keepends=True) if len(text) <= PLAIN_ABOVE_CHARACTERS else [text]
    return Markup().join(
        Markup('<div class="plain" dir="{}">{}</div>').format(way, _LINE_END.sub("", "".join(run)))
        for way, run in groupby(lines, direction)
    )


def web_link(source: Citation) -> WebLink | None:
    """Where a source is, if it is a web page. Imports keep the address as its `chunk_id`."""
    found = _WEB_ADDRESS.match(address := _parser.normalizeLink(source.chunk_id))
    return WebLink(address, found["host"]) if found else None


def marked(text: str, wanted: str) -> Markup:
    """Text or our own HTML, with each match of a search highlighted, even across elements."""
    if not wanted:
        return escape(text)
    parts = _TAG.split(str(escape(text)))
    runs = [html.unescape(run) for run in parts[::2]]
    # The line break that follows a <br> or a block keeps their words apart.
    spans = deque(matching.find("".join(runs), wanted))
    offset = 0
    for index, run in enumerate(runs):
        parts[2 * index] = _marked_run(run, offset, spans)
        offset += len(run)
    return Markup("".join(parts))


def _marked_run(run: str, offset: int, spans: deque[tuple[int, int]]) -> Markup:
    """Takes from `spans` those that end within the run, which starts at `offset`."""
    pieces, done = [], 0
    while spans and (start := max(spans[0][0] - offset, done)) < len(run):
        end = spans[0][1] - offset
        match = run[start:end]
        # Between the rows of a table or the items of a list, an element would be out of place.
        shown = match if match == "\n" else Markup("<mark>{}</mark>").format(match)
        pieces += [run[done:start], shown]
        done = end
        if end > len(run):
            break
        spans.popleft()
    return Markup().join([*pieces, run[done:]])


def direction(text: str) -> str:
    """That of most words. `dir="auto"` goes by the first, and would flip "חֶסֶד means love"."""
    if text.isascii():
        return "ltr"
    words = _WORD.findall(text[:_DIRECTION_SAMPLE])
    return "rtl" if 2 * sum(map(bool, words)) > len(words) else "ltr"


def _multiplication(state: StateInline, silent: bool) -> bool:
    """The stars in 7*7*10 are not emphasis."""
    if not (stars := _TIMES.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += stars[0]
    state.pos = stars.end()
    return True


def _citation(state: StateInline, silent: bool) -> bool:
    """A marker shows as its source's label."""
    if state.src[state.pos] != "[":
        return False
    bracketed = state.src[state.pos : state.src.find("]", state.pos, state.posMax) + 1]
    marker = next(markers.find(bracketed, state.env["citations"]), None)
    if marker is None or marker.start:
        return False
    if not silent:
        state.push("cite_open", "cite", 1)
        state.push("text", "", 0).content = f"[{marker.label}]"
        state.push("cite_close", "cite", -1)
    state.pos += marker.end
    return True


def _adapt(state: StateCore) -> None:
    opened: list[Token] = []
    for token in state.tokens:
        if token.nesting == 1:
            opened.append(token)
        if token.type == "list_item_open" and token.info:  # Verses 3, 7 and 12 are not 3, 4 and 5.
            token.attrSet("value", int(token.info))
        # A list keeps its elements, and a selection in them, when a blank line streams in.
        token.hidden = False
        if style := token.attrs.pop("style", None):  # The policy forbids inline styles.
            token.attrSet("class", str(style).replace("text-align:", "align-"))
        if token.type == "inline":
            for block in opened:  # A list or a quotation runs the way its first paragraph does.
                block.attrSet("dir", direction(token.content))
            opened.clear()
            token.children = [new for old in token.children or () for new in _inert(old)]


def _inert(token: Token) -> list[Token]:
    """A link opens apart from the page. An image is a link, so nothing loads without a click."""
    apart = {"target": "_blank", "rel": "noopener noreferrer"}
    if token.type == "link_open":
        token.attrs.update(apart)
    if token.type != "image":
        return [token]
    address = str(token.attrs["src"])
    return [
        Token("link_open", "a", 1, attrs={"href": address, "class": "image", **apart}),
        Token("text", "", 0, content=unescapeAll(token.content) or address),
        Token("link_close", "a", -1),
    ]


_parser = _Parser("js-default", {"html": False, "breaks": True, "maxNesting": _NESTING})
_parser.disable("reference")  # It would hide a line such as "[1]: https://...".
_parser.inline.ruler.before("emphasis", "multiplication", _multiplication)
_parser.inline.ruler.before("link", "citation", _citation)
formulas.install(_parser)
_parser.core.ruler.push("adapt", _adapt)
