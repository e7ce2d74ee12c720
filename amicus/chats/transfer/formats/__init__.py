"""The formats that an import reads. Each reader turns one conversation into our own JSON shape."""

from collections.abc import Callable
from typing import NamedTuple

from amicus.chats.transfer.formats import chatgpt, claude, open_webui, openai_messages, own
from amicus.chats.transfer.formats.fields import Object, Tally

NAMES = (
    "we read exports of ChatGPT, Claude and Open WebUI, OpenAI message lists and our own JSON,"
    " zipped or not"
)


class Format(NamedTuple):
    name: str
    recognises: Callable[[Object], bool]
    read: Callable[[Object, Tally], Object]
    is_ours: bool = False


# Open WebUI's chats also have a list of messages, so they are tried before the last two.
_FORMATS = (
    Format("ChatGPT", chatgpt.recognises, chatgpt.read),
    Format("Claude", claude.recognises, claude.read),
    Format("Open WebUI", open_webui.recognises, open_webui.read),
    Format("Amicus", own.recognises, own.read, is_ours=True),
    Format("OpenAI messages", openai_messages.recognises, openai_messages.read),
)


def recognise(value: object) -> Format | None:
    if not isinstance(value, dict):
        return None
    return next((each for each in _FORMATS if each.recognises(value)), None)
