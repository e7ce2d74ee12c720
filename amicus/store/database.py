"""`amicus.open`: one person's file, and the stores on top of it."""

import os
from typing import Self

from amicus import limits
from amicus.chats.sessions import SessionStore
from amicus.chats.store import ChatStore
from amicus.profile import rules_file
from amicus.profile.rules import Rules
from amicus.sqlite.connection import Connection
from amicus.store.profile import ProfileStore
from amicus.store.usage import UsageStore
from amicus.userfile.consent import opt_in_is_required


class Database:
    """An open user.db. It is safe to share between threads."""

    def __init__(
        self,
        connection: Connection,
        scripture_db: str | os.PathLike[str] | None = None,
        rules: Rules | None = None,
        require_opt_in: bool = False,
    ) -> None:
        self._connection = connection
        self.profile = ProfileStore(connection, scripture_db, rules or Rules(), require_opt_in)
        self.chats = ChatStore(connection)
        self.sessions = SessionStore(self.chats)
        self.usage = UsageStore(connection, require_opt_in)
        self.chats._resume_wipe()

    def close(self) -> None:
        """Flush any autosaver, then close the file, even if that flush raises."""
        try:
            self.chats._autosavers.close()
            self.chats._resume_wipe()
        finally:
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()


def open(
    path: str | os.PathLike[str],
    *,
    create: bool = False,
    scripture_db: str | os.PathLike[str] | None = None,
    timeout: float = limits.LOCK_WAIT_SECONDS,
    rules: str | os.PathLike[str] | None = None,
    require_opt_in: bool = False,
) -> Database:
    """Open a user.db. Nothing is written to it until you write.

    `create` makes the file, or the Amicus tables in it. `scripture_db` replaces the bundled
    catalog (default: `AMICUS_SCRIPTURE_DB`). `timeout` is how long to wait for a lock. `rules` is
    a TOML file of thresholds (default: `AMICUS_RULES`). With `require_opt_in`, someone who never
    consented has no profile.
    """
    settings = scripture_db, rules_file.load(rules), opt_in_is_required(require_opt_in)
    return Database(Connection.to_user_file(path, create=create, timeout=timeout), *settings)
