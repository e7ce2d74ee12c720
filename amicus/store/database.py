"""`amicus.open`: one person's file, and the stores on top of it."""

import os
from contextlib import ExitStack
from typing import Any, Self

from amicus import limits
from amicus.chats.sessions import SessionStore
from amicus.chats.store import ChatStore
from amicus.engine import builtin
from amicus.engine.pipeline import Pipeline
from amicus.errors import FileError
from amicus.profile import rules_file
from amicus.settings import SHARED_VARIABLES, Settings, load_settings
from amicus.settings.model import ARGUMENT, DEFAULT
from amicus.sqlite.connection import Connection
from amicus.store.profile import ProfileStore
from amicus.store.usage import UsageStore


class Database:
    """An open user.db. It is safe to share between threads."""

    def __init__(self, connection: Connection, pipeline: Pipeline, settings: Settings) -> None:
        self._connection = connection
        self.profile = ProfileStore(connection, pipeline, settings)
        self.chats = ChatStore(connection)
        self.sessions = SessionStore(self.chats)
        self.usage = UsageStore(connection, settings)
        self.chats._resume_wipe()

    def close(self) -> None:
        """Flush any autosaver, then close the file, even if that flush raises."""
        self.__exit__(None, None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: Any) -> None:
        try:
            self.chats._autosavers.close()
            self.chats._resume_wipe()
        finally:
            self._connection.__exit__(*exc_info)


def open(
    path: str | os.PathLike[str],
    *,
    create: bool = False,
    scripture_db: str | os.PathLike[str] | None = None,
    timeout: float = limits.LOCK_WAIT_SECONDS,
    rules: str | os.PathLike[str] | None = None,
    require_opt_in: bool | None = None,
    app_waits: bool | None = None,
    write_back: bool | None = None,
    config: str | os.PathLike[str] | None = None,
) -> Database:
    """Open a user.db. Nothing is written to it until you write.

    `create` makes the file, or the Amicus tables in it. `timeout` is how long to wait for a lock.

    The rest are settings. One that is None comes from its variable, such as `AMICUS_RULES`, else
    from the project file that `config` or `AMICUS_CONFIG` names. `scripture_db` replaces the
    bundled catalog. `rules` is a TOML file of rules. With `require_opt_in`, someone who never
    consented has no profile. `app_waits` says that the app sets a busy timeout, so that a profile
    may be stored while it has the file open. Without `write_back` the file is a backup: a profile
    is not stored, and any other write is a `FileError`.
    """
    settings = load_settings(
        config=config,
        variables=(*SHARED_VARIABLES, "write_back", "config"),
        find_file=False,  # A library's behaviour must not depend on its host's working folder.
        scripture_db=scripture_db,
        rules=rules,
        require_opt_in=require_opt_in,
        app_waits=app_waits,
        write_back=write_back,
    )
    return opened(path, settings, create=create, timeout=timeout)


def opened(
    path: str | os.PathLike[str],
    settings: Settings,
    *,
    create: bool = False,
    timeout: float = limits.LOCK_WAIT_SECONDS,
) -> Database:
    """Open a user.db under settings that are loaded already."""
    pipeline = builtin.assemble(rules_file.load(settings.rules))
    return Database(connected(path, settings, create=create, timeout=timeout), pipeline, settings)


def connected(
    path: str | os.PathLike[str],
    settings: Settings,
    *,
    create: bool = False,
    timeout: float = limits.LOCK_WAIT_SECONDS,
) -> Connection:
    """Connect to a user.db. Without write-back, no byte in it or beside it can change."""
    if settings.write_back:
        return Connection.to_user_file(path, create=create, timeout=timeout)
    origin = settings.origin("write_back")
    where = f" in {origin}" if origin not in (ARGUMENT, DEFAULT) else ""
    cause = f"write_back is false{where}, so nothing is written to the file"
    if create:
        raise FileError(os.fspath(path), cause)
    from amicus.userfile import copies
    from amicus.userfile.parts import Parts, parts_of, plain_name

    file = parts_of(plain_name(name := os.fspath(path)), is_backup=True) or Parts(name)
    with ExitStack() as on_failure:
        connection = on_failure.enter_context(copies.opened_copy(file, timeout))
        connection.refuse_writes(cause)
        connection.require_user_file()
        on_failure.pop_all()
    return connection
