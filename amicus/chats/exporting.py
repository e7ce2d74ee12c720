"""Sessions as JSON, which imports back, or as Markdown, which is for reading."""

import hashlib
import json
import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from amicus import times
from amicus.chats import cells, titles
from amicus.chats.models import ChatMessage, ChatSession, Thread
from amicus.chats.reading import Reader
from amicus.chats.records import EPOCH, FIRST_MILLISECOND
from amicus.text import one_line, printable

_MARKUP = re.compile(r"[\\`*\[\]<>#&~|]|(?<!\w)_|_(?!\w)")
_NAME_BYTES = 160
FILE_NAME_GLOB = "* " + "[0-9a-f]" * 10  # Any `file_name`, less its suffix.


def to_json(reader: Reader, threads: Iterable[Thread]) -> str:
    """One session to a line. ASCII only, so it holds no control code and survives any pipe."""
    lines = ",\n".join(json.dumps(_session_object(reader, thread)) for thread in threads)
    return f"[\n{lines}\n]\n" if lines else "[]\n"


def to_markdown(session: ChatSession) -> str:
    facts = (_minute(session.created_at), session.chapter_ref, session.model, session.provider)
    blocks = [f"# {_literal(session.title or '')}", _literal(" · ".join(filter(None, facts)))]
    for message in session.messages:
        blocks.append(f"## {_literal(message.role.capitalize())} · {_minute(message.created_at)}")
        blocks.append(_with_fence_closed(message.content))
        sources = [f"{source.display_label} ({source.chunk_id})" for source in message.citations]
        for heading, items in (("Sources", sources), ("Follow-ups", message.follow_ups)):
            if items:
                blocks += [f"**{heading}**", "\n".join(f"- {_literal(item)}" for item in items)]
    return printable("\n\n".join(blocks)) + "\n"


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
    # A number this small would be read back as seconds.
    return times.to_iso(moment) if abs(milliseconds) < FIRST_MILLISECOND else milliseconds


def _minute(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC" if moment else ""


def _literal(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def _with_fence_closed(content: str) -> str:
    """A reply that was cut off inside a code block would swallow the rest of the document."""
    if "```" not in content and "~~~" not in content:
        return content
    from markdown_it import MarkdownIt

    last = MarkdownIt().disable("inline").parse(f"{content}\n\nnext")[-1]
    return f"{content}\n{last.markup}" if last.type == "fence" else content
