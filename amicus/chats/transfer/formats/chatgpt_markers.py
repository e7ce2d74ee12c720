"""The markers in ChatGPT's text, which it draws as links, names, formulas and source marks.

A marker is U+E200, its kind, each argument after a U+E202, and U+E201.
"""

import json
import re

from amicus.chats.transfer.formats.fields import LeftOut, Tally

_MARKER = re.compile(
    r"""(?P<space>\ ?) (?:
        \ue200 (?P<inside>[^\ue200\ue201]*) \ue201
        | 【\d+(?::\d+)?†[^【】]*】  # An older source mark.
    )""",
    re.VERBOSE,
)
# Those around a cited passage, and those of a marker that was cut short.
_STRAY = dict.fromkeys(range(0xE200, 0xE207)) | {0xE202: " "}
_LINK_SYNTAX = re.compile(r"[\\\[\]]")
_ADDRESS_SYNTAX = str.maketrans({" ": "%20", "(": "%28", ")": "%29"})


def as_words(text: str, left_out: Tally, *, has_sources: bool) -> str:
    """Each marker as the words that it showed. One with none is removed and counted.

    A source mark is not counted if the message keeps its sources as citations.
    """

    def replace(marker: re.Match[str]) -> str:
        kind, *arguments = (marker["inside"] or "cite").split("\ue202")
        if words := _shown(kind, arguments):
            return marker["space"] + words
        left_out[LeftOut.WIDGET] += not (kind == "cite" and has_sources)
        return ""

    return _MARKER.sub(replace, text).translate(_STRAY)


def decoded(text: str) -> object:
    """JSON that ChatGPT keeps inside a string. None if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _shown(kind: str, arguments: list[str]) -> str | None:
    match kind, arguments:
        case "url", [words, address] if address.startswith(("http://", "https://")):
            label = _LINK_SYNTAX.sub(r"\\\g<0>", words or address)
            return f"[{label}]({address.translate(_ADDRESS_SYNTAX)})"
        case "url" | "link_title" | "video", [words, *_]:
            return words
        case "entity" | "product_entity" | "genui", [data]:
            return _shown_of_data(decoded(data))
    return None


def _shown_of_data(data: object) -> str | None:
    match data:
        case [_, str(name), *_]:  # An entity: its kind, its name, and more.
            return name
        case dict():  # One widget, by its name. That of a formula has it as its content.
            match list(data.values()):
                case [{"content": str(content)}]:
                    return content
    return None
