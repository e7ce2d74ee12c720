"""A message as HTML. This is the one place where people's text becomes markup."""

import re

import regex
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup

# Markdown is slow on a pasted book, and a thread is rendered again whenever the file changes.
PLAIN_ABOVE_CHARACTERS = 100_000

_SAFE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_WORD = regex.compile(r"(?:([\p{Hebrew}\p{Arabic}\p{Syriac}])|\p{L})[\p{L}\p{M}]*")
_DIRECTION_SAMPLE = 1_000


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return _SAFE_LINK.match(url) is not None


def render(text: str) -> Markup:
    if len(text) > PLAIN_ABOVE_CHARACTERS:
        return Markup('<p class="plain" dir="{}">{}</p>').format(direction(text), text)
    return Markup(_parser.render(text))


def direction(text: str) -> str:
    """That of most words. `dir="auto"` goes by the first, and would flip "חֶסֶד means love"."""
    if text.isascii():
        return "ltr"
    words = _WORD.findall(text[:_DIRECTION_SAMPLE])
    return "rtl" if 2 * sum(map(bool, words)) > len(words) else "ltr"


def _adapt(state: StateCore) -> None:
    opened: list[Token] = []
    for token in state.tokens:
        if token.nesting == 1:
            opened.append(token)
        if style := token.attrs.pop("style", None):  # The policy forbids inline styles.
            token.attrSet("class", str(style).replace("text-align:", "align-"))
        if token.type == "inline":
            for block in opened:  # A list or a quotation runs the way its first paragraph does.
                block.attrSet("dir", direction(token.content))
            opened.clear()
            for link in token.children or ():
                if link.type == "link_open":
                    link.attrs.update(target="_blank", rel="noopener noreferrer")


# Without its rule, an image is a link that loads only if it is clicked.
_parser = _Parser("js-default", {"html": False, "breaks": True}).disable("image")
_parser.core.ruler.push("adapt", _adapt)
