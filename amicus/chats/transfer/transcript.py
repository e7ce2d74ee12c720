"""A session as Markdown, for reading.

Each message is a quotation, so whatever it leaves open ends with it, and a heading that it forges
stands inside it. Rendered, it reads as the page shows it: an answer keeps its own Markdown, less
what could hide text or load something, and any other message shows every character.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from string import punctuation, whitespace
from typing import TYPE_CHECKING

from amicus.chats.model import forms, markers, tool_calls
from amicus.chats.model.objects import APP_ROLES, ChatMessage, ChatSession
from amicus.text import one_line, printable

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_MARKUP = re.compile(r"[\\`*\[\]>#&~|]|(?<![^\W_])_|_(?![^\W_])")
# An answer with none of these needs no change, and parsing is most of an export's time.
_NEEDS_PARSING = re.compile(r"[<\[#]|^[^A-Za-z\n]{8}|[-=][ \t]*$|.\n.|\d\*|\d[.)]\s", re.MULTILINE)
_BLOCK_MARKUP = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))(.)")  # It starts a list or a rule.
_INDENTED = re.compile(r"^[ \t]+\S|\t", re.MULTILINE)
_LINE_BREAK = re.compile(r"(?<=.)\n(?=.)")
_ITEM_NUMBER = re.compile(r"(\d+)[.)]")
_ACTIVE = re.compile(
    r"""(?P<tag>\\?<(?=[A-Za-z/!?])(?!https?://[^\s<>]*>))
    | \\(?s:.)
    | (?P<ticks>(?<!`)`++) (?s:.+?) (?<!`)(?P=ticks)(?!`)  # Code, which shows as it is.
    | (?P<image>!(?=\[))
    | (?P<bracket>\](?=:|\((?!https?://|mailto:)))         # A definition, or an odd link.
    | (?P<times>(?<=\d)\*+(?=\d))                          # 7*7*10 has no emphasis.
    | (?P<newline>\n)
    """,
    re.VERBOSE,
)
_NESTING = 20  # Renderers drop what lies deeper.
_HEADINGS = ("h1", "h2")  # Those of the title and the messages.


def to_markdown(session: ChatSession) -> str:
    facts = (_minute(session.created_at), session.chapter_ref, session.model, session.provider)
    blocks = [f"# {_literal(session.title or '')}", _literal(" · ".join(filter(None, facts)))]
    for message in session.messages:
        blocks.append(f"## {_literal(speaker(message))} · {_minute(message.created_at)}")
        if message.content.strip():
            blocks.append(_quotation(message))
        blocks += [_literal(note) for note in beside_words(message)]
        sources = [f"{source.display_label} ({source.chunk_id})" for source in message.citations]
        for heading, items in (("Sources", sources), ("Follow-ups", message.follow_ups)):
            if items:
                blocks += [f"**{heading}**", "\n".join(f"- {_literal(item)}" for item in items)]
    return printable("\n\n".join(blocks)) + "\n"


def speaker(message: ChatMessage) -> str:
    """Its role, and the product that an imported answer came from."""
    origin = f" (imported from {message.imported_from})" if message.imported_from else ""
    return message.role.capitalize() + origin


def beside_words(message: ChatMessage) -> Iterator[str]:
    """A line for each tool call, attachment or other thing that is not the message's text."""
    if message.form is None:
        return
    item = message.to_openai()
    notes = [f"Tool call: {call.name}({call.arguments})" for call in tool_calls.calls(item)]
    notes += [f"Attachment: {kind}" for kind in forms.attachments(item)]
    yield from notes or ([] if message.content else [f"No text ({item.get('type', 'message')})"])


def _minute(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC" if moment else ""


def _literal(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text)).replace("<", "&lt;")


def _quotation(message: ChatMessage) -> str:
    text = printable(markers.labelled(message.content, message.citations))
    if message.role == "assistant" and text.strip(punctuation + whitespace):
        markdown = printable(markers.labelled(message.content, message.citations, _literal))
        if not _NEEDS_PARSING.search(markdown):
            return _quoted(markdown)
        if _is_inert(quotation := _quoted(_defused(markdown))):
            return quotation
    elif message.role in (*APP_ROLES, "system", "developer") and not _INDENTED.search(text):
        lines = (_BLOCK_MARKUP.sub(r"\1\\\2", _literal(line)) for line in text.split("\n"))
        return _quoted(_LINE_BREAK.sub("  \n", "\n".join(lines)))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return _quoted(f"{fence}\n{text}\n{fence}")


def _quoted(text: str) -> str:
    mark = "  > " if "\t" in text else "> "  # Four columns keep the tab stops where they were.
    return "\n".join(mark + line if line else mark.rstrip() for line in text.split("\n"))


def _defused(text: str) -> str:
    """Outside code, HTML and link definitions become text, images links, and headings minor."""
    lines = text.split("\n")
    tokens = _parser(strict=False).parse(text)
    for line, delimiter in _item_delimiters(tokens):
        lines[line] = _ITEM_NUMBER.sub(rf"\1{delimiter}", lines[line], count=1)
    for token in tokens:
        if token.map is None:
            continue
        first, end = token.map
        if token.type == "inline":
            lines[first:end] = _ACTIVE.sub(_inactive, "\n".join(lines[first:end])).split("\n")
        elif token.type == "heading_open" and token.tag in _HEADINGS:
            if token.markup.startswith("#"):
                lines[first] = lines[first].replace("#", "###", 1)
            else:  # A line under the text, which is now text too.
                lines[end - 1] = lines[end - 1].replace(token.markup, f"\\{token.markup}", 1)
    return "\n".join(lines)


def _item_delimiters(tokens: "list[Token]") -> Iterator[tuple[int, str]]:
    """The line of each numbered item that follows another, and the `.` or `)` that it needs.

    A renderer counts on from a list's first number, so verses 1, 28 and 39 would be 1, 2 and 3.
    A change of delimiter starts a new list, at its own number.
    """
    previous: dict[int, tuple[int, str]] = {}  # By depth: an item's number and delimiter.
    for index, token in enumerate(tokens):
        if token.type == "ordered_list_open" and tokens[index - 1].type != "ordered_list_close":
            previous.pop(token.level + 1, None)
        elif token.type == "list_item_open" and token.info and token.map:
            number, delimiter = int(token.info), token.markup
            if token.level in previous:
                last_number, delimiter = previous[token.level]
                if number != last_number + 1:
                    delimiter = ")" if delimiter == "." else "."
                yield token.map[0], delimiter
            previous[token.level] = number, delimiter


def _inactive(found: re.Match[str]) -> str:
    replacements = {"tag": "&lt;", "image": "\\!", "bracket": "]\\", "newline": "  \n"}
    if found["times"]:
        return found[0].replace("*", "\\*")
    return replacements.get(found.lastgroup or "", found[0])


def _is_inert(markdown: str) -> bool:
    """Asks a parser, with tables and without: they move the bounds of code in a row."""
    for tables in (False, True)[: 1 + ("|" in markdown)]:
        definitions: dict[str, object] = {}
        blocks = _parser(strict=True, tables=tables).parse(markdown, definitions)
        tokens = [*blocks, *(child for block in blocks for child in block.children or ())]
        if definitions or any(
            token.type in ("html_block", "html_inline", "image")
            or token.tag in _HEADINGS
            or token.level >= _NESTING - 1
            for token in tokens
        ):
            return False
    return True


@cache
def _parser(*, strict: bool, tables: bool = False) -> "MarkdownIt":
    """`strict` sees all that a renderer may act on. Otherwise it only tells text from code."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": strict, "maxNesting": _NESTING})
    if not strict:
        parser.disable(["reference", "inline"])
    return parser.enable("table") if tables else parser
