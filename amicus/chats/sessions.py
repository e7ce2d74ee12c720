"""`db.sessions`: whole conversations over the same tables, and their import and export."""

import builtins
import threading

from amicus.chats.model import validation
from amicus.chats.model.objects import ChatMessage, ChatSession, Thread
from amicus.chats.saving import changes
from amicus.chats.saving.autosave import Autosaver, OnError
from amicus.chats.storage import reading
from amicus.chats.storage.reading import Reader, snapshot
from amicus.chats.store import ChatStore
from amicus.chats.transfer import exporting, importing, transcript
from amicus.chats.transfer.importing import ImportReport
from amicus.sqlite import wiping


class SessionStore:
    """For a harness that holds a list of messages, and saves it again as it grows."""

    def __init__(self, chats: ChatStore) -> None:
        self._chats = chats
        self._connection = chats._connection
        self._autosavers = chats._autosavers

    def save(self, session: ChatSession, replace: bool = False) -> ChatSession:
        """Add new messages and update changed ones. Returns the session as it is now stored.

        Stored messages that `session` lacks are kept. `replace` removes them, and stores the
        session's order; of a session from `load(last=N)`, it removes only what was loaded.
        """
        session = validation.session(session)
        self._autosavers.flush(session.id)
        with self._connection.write(), snapshot(self._connection) as reader:
            removed = changes.save(self._connection, session, replace=replace)
            stored = reader.session(reader.require_thread(session.id))
        if removed:
            wiping.empty_wal(self._connection)
        return stored

    def append(self, session_id: str, *messages: ChatMessage) -> tuple[ChatMessage, ...]:
        """Add messages after all that is stored, starting the session if it is new.

        Returns them as stored. Repeating the call with the same messages is harmless.
        """
        session = validation.session(ChatSession(id=session_id, messages=messages))
        if not messages:
            return ()
        self._autosavers.flush(session.id)
        return changes.append(self._connection, session)

    def pop(self, session_id: str) -> ChatMessage | None:
        """Remove and return the last message, of any role. None if there is none."""
        self._autosavers.flush(validation.identifier(session_id, "session_id"))
        if message := changes.pop(self._connection, session_id):
            wiping.empty_wal(self._connection)
        return message

    def load(self, session_id: str, last: int | None = None) -> ChatSession | None:
        """The session, or None. With `last`, only that many messages from its end are read."""
        last = None if last is None else validation.count(last, "last")
        with snapshot(self._connection) as reader:
            thread = reader.thread(validation.identifier(session_id, "session_id"))
            return None if thread is None else reader.session(thread, last)

    def list(self, limit: int | None = None, offset: int = 0) -> builtins.list[ChatSession]:
        """Whole sessions, latest update first. For a menu, `db.chats.list_threads` is lighter."""
        with snapshot(self._connection) as reader:
            threads = reader.threads(reading.LATEST_UPDATE, limit, offset)
            return [reader.session(thread) for thread in threads]

    def delete(self, session_id: str) -> None:
        self._chats.delete(session_id)

    def autosaver(self, delay: float = 0.5, on_error: OnError | None = None) -> Autosaver:
        """Saves `delay` seconds after the last change.

        A failure is logged, and passed to `on_error(session_id, error)`.
        """
        return Autosaver(self._connection, self._autosavers, delay, on_error)

    def import_file(
        self,
        path: importing.Source,
        *,
        name: str | None = None,
        progress: importing.Progress | None = None,
        cancel: threading.Event | None = None,
    ) -> ImportReport:
        """Add what is new in an export: ours, ChatGPT's, Claude's, Open WebUI's or OpenAI messages.

        `path` may be an open binary file, which errors call `name`. `progress(done, total)` counts
        conversations. Setting `cancel` stops it after the current one; what came in stays.
        A bad record is skipped and reported.
        """
        return importing.import_file(self._connection, path, name, progress, cancel)

    def export_json(self, session_id: str | None = None) -> str:
        """One session, or all, as an array that `import_file` reads back."""
        with snapshot(self._connection) as reader:
            return exporting.to_json(reader, _chosen(reader, session_id))

    def export_markdown(self, session_id: str | None = None) -> str:
        """One session, or all, for reading, with each reply's sources."""
        with snapshot(self._connection) as reader:
            sessions = [reader.session(thread) for thread in _chosen(reader, session_id)]
        return "\n".join(transcript.to_markdown(session) for session in sessions)


def _chosen(reader: Reader, session_id: str | None) -> list[Thread]:
    if session_id is None:
        return reader.threads()[::-1]  # Oldest first, so that an import keeps the order of ties.
    return [reader.require_thread(validation.identifier(session_id, "session_id"))]
