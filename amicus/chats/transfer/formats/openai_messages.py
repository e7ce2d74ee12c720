"""OpenAI message lists: `{"messages": [...]}` with no id. Each message is kept whole."""

from amicus.chats.transfer.formats import own
from amicus.chats.transfer.formats.fields import LeftOut, Object, Tally


def recognises(chat: Object) -> bool:
    messages = chat.get("messages")
    return isinstance(messages, list) and any(map(own.is_message, messages))


def read(chat: Object, left_out: Tally) -> Object:
    left_out[LeftOut.TOOL_LIST] += bool(chat.get("tools") or chat.get("functions"))
    return own.read(chat, left_out, whole=True)
