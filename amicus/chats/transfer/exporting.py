"""Sessions as JSON, which imports back, and the names of exported files."""

import hashlib
import json
from collections.abc import Iterable
from datetime import datetime, timedelta

from amicus import times
from amicus.chats.model import cells, titles
from amicus.chats.model.objects import ChatMessage, Thread
from amicus.chats.storage.reading import Reader
from amicus.chats.transfer.formats.fields import EPOCH

_NAME_BYTES = 160
FILE_NAME_GLOB = "* " + "[0-9a-f]" * 10  # Any `file_name`, less its suffix.


def to_json(reader: Reader, threads: Iterable[Thread]) -> str:
    """One session to a line. ASCII only, so it holds no control code and survives any pipe."""
    lines = ",\n".join(json.dumps(_session_object(reader, thread)) for thread in threads)
    return f"[\n{lines}\n]\n" if lines else "[]\n"


def file_name(thread: Thread, suffix: str) -> str:
    """The title, safe on any system, and a digest of the id that keeps equal titles apart."""
    from pathvalidate import sanitize_filename

    title = titles.shorten(thread.title).encode()[:_NAME_BYTES].decode(errors="ignore")
    stem = sanitize_filename(title, replacement_text="-").strip(". -") or "chat"
    return f"{stem} {hashlib.sha256(thread.thread_id.encode()).hexdigest()[:10]}{suffix}"


def _session_object(reader: Reader, thread: Thread) -> dict[str, object]:
    session = reader.session(thread)
    chose_placeholder = thread.title == titles.PLACEHOLDER and not reader.is_untitled(session.id)
    return {
        "id": session.id,
        "title": session.title,
        **({"titleChosen": True} if chose_placeholder else {}),
        "createdAt": _epoch(session.created_at),
        "updatedAt": _epoch(session.updated_at),
        "lastMessageAt": _epoch(thread.last_message_at),
        "model": session.model,
        "provider": session.provider,
        "pinned": thread.pinned,
        "chapterRef": session.chapter_ref,
        "messages": [_message_object(message) for message in session.messages],
    }


def _message_object(message: ChatMessage) -> dict[str, object]:
    optional = {
        "citations": cells.citation_objects(message.citations),
        "followUps": message.follow_ups,
        "importedFrom": message.imported_from,
        "openai": message.form and message.to_openai(),
    }
    return {
        "id": message.message_id,
        "role": message.role,
        "content": message.content,
        "createdAt": _epoch(message.created_at),
        **{name: value for name, value in optional.items() if value},
    }


def _epoch(moment: datetime | None) -> int | str | None:
    if moment is None:
        return None
    milliseconds = (moment - EPOCH) // timedelta(milliseconds=1)
    # Fewer digits, or more, could be read back as seconds or as the digits of a date.
    return milliseconds if 10**12 <= milliseconds < 10**13 else times.to_iso(moment)
