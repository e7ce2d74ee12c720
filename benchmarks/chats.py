"""How the conversation store scales, as ratios within one run: `python -m benchmarks.chats`.

The things compared take turns, so that a busy machine slows them alike. Exits 1 on a missed target.
"""

import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import amicus
from amicus import ChatMessage, ChatSession, limits

MESSAGES_PER_THREAD = 20
ROUNDS = 1_000
CONTENT = "What does Paul mean by election, and how have readers understood it? " * 6

Comparison = tuple[str, float, float, float]  # A name, two medians, and the highest good ratio.


def fill(path: Path, messages: int) -> list[str]:
    """Threads take turns, so each one's messages are scattered over the file."""
    amicus.open(path, create=True).close()
    thread_ids = [str(uuid4()) for _ in range(messages // MESSAGES_PER_THREAD)]
    with closing(sqlite3.connect(path)) as con, con:
        con.executemany(
            "INSERT INTO amicus_threads (thread_id, title) VALUES (?, 'Election in Romans 9')",
            ((thread_id,) for thread_id in thread_ids),
        )
        con.executemany(
            "INSERT INTO amicus_messages (message_id, thread_id, role, content)"
            " VALUES (?, ?, ?, ?)",
            (
                (str(uuid4()), thread_id, ("user", "assistant")[turn % 2], CONTENT)
                for turn in range(MESSAGES_PER_THREAD)
                for thread_id in thread_ids
            ),
        )
    return thread_ids


def bare_append(con: sqlite3.Connection, thread_id: str) -> None:
    con.execute("BEGIN IMMEDIATE")
    con.execute(
        "INSERT INTO amicus_messages (message_id, thread_id, role, content)"
        " VALUES (?, ?, 'user', ?)",
        (str(uuid4()), thread_id, CONTENT),
    )
    con.execute(
        "UPDATE amicus_threads SET last_message_at = datetime('now') WHERE thread_id = ?",
        (thread_id,),
    )
    con.execute("COMMIT")


def medians(rounds: int, *actions: Callable[[int], object]) -> list[float]:
    """Each action's median, in milliseconds."""
    samples: list[list[float]] = [[] for _ in actions]
    for turn in range(rounds):
        for action, taken in zip(actions, samples, strict=True):
            start = time.perf_counter()
            action(turn)
            taken.append(1000 * (time.perf_counter() - start))
    return [statistics.median(taken) for taken in samples]


def long_session(db: amicus.Database, length: int) -> ChatSession:
    messages = [ChatMessage(("user", "assistant")[turn % 2], CONTENT) for turn in range(length)]
    return db.sessions.save(ChatSession(messages=messages))


def streaming(saver: amicus.Autosaver, session: ChatSession) -> Callable[[int], None]:
    """Each call is one token of a reply, as a harness handles it."""
    reply = ChatMessage("assistant", "")

    def token(turn: int) -> None:
        nonlocal session
        session = session.with_message(replace(reply, content="word " * (turn % 200 + 1)))
        saver.save(session)

    return token


def session_comparisons(path: Path) -> list[Comparison]:
    with amicus.open(path, create=True) as db, db.sessions.autosaver(3600) as saver:
        short, long = long_session(db, 20), long_session(db, 2_000)
        tokens = streaming(saver, long), streaming(saver, short)
        per_token = medians(ROUNDS, *tokens)
        written = medians(100, *(lambda turn, t=t: (t(turn), saver.flush()) for t in tokens))
        loaded = medians(
            ROUNDS, *(lambda _, s=s: db.sessions.load(s.id, last=10) for s in (long, short))
        )
        appended = medians(
            100,
            *(
                lambda _, s=s: db.sessions.append(s.id, ChatMessage("user", CONTENT))
                for s in (long, short)
            ),
        )
    return [
        ("autosave a token, 2,000 messages against 20", *per_token, 5.0),
        ("write that token, 2,000 against 20", *written, 2.0),
        ("load the last 10, 2,000 against 20", *loaded, 2.0),
        ("append to a session, 2,000 against 20", *appended, 2.0),
    ]


def lock_comparisons(folder: Path) -> list[Comparison]:
    """Two files whose savers have a change due. Another program holds one's write lock."""
    with (
        amicus.open(folder / "locked.db", create=True) as locked,
        amicus.open(folder / "free.db", create=True) as free,
        locked.sessions.autosaver(0.01) as locked_saver,
        free.sessions.autosaver(0.01) as free_saver,
        closing(sqlite3.connect(folder / "locked.db", isolation_level=None)) as other,
    ):
        tokens = (
            streaming(locked_saver, long_session(locked, 20)),
            streaming(free_saver, long_session(free, 20)),
        )
        other.execute("BEGIN IMMEDIATE")
        tokens[0](0)
        time.sleep(0.1)  # Now its saver is waiting for the lock.
        start = time.perf_counter()
        saves = medians(ROUNDS, *tokens)
        reads = medians(
            ROUNDS, *(lambda _, db=db: db.chats.list_threads() for db in (locked, free))
        )
        # A median would hide one call that waited out the lock.
        if time.perf_counter() - start > limits.LOCK_WAIT_SECONDS / 2:
            sys.exit("a call waited for the lock")
    return [
        ("autosave a token, locked file against free", *saves, 2.0),
        ("read meanwhile, locked against free", *reads, 2.0),
    ]


def main(folder: Path) -> int:
    few, many = fill(folder / "small.db", 1_000), fill(folder / "large.db", 100_000)
    bare_ids = fill(folder / "bare.db", 100_000)
    with (
        amicus.open(folder / "small.db") as small,
        amicus.open(folder / "large.db") as large,
        closing(sqlite3.connect(folder / "bare.db", isolation_level=None)) as bare,
    ):
        bare.execute("PRAGMA foreign_keys = ON")
        page, everything, search = medians(
            9,
            lambda _: large.chats.list_threads(),
            lambda _: large.chats.list_threads(limit=None),
            lambda _: large.chats.search("no such words"),
        )
        list_small, list_large = medians(
            ROUNDS,
            lambda turn: small.chats.list_messages(few[turn % len(few)]),
            lambda turn: large.chats.list_messages(many[turn]),
        )
        append_small, append_large, append_bare = medians(
            ROUNDS,
            lambda turn: small.chats.append_message(few[turn % len(few)], "user", CONTENT),
            lambda turn: large.chats.append_message(many[turn], "user", CONTENT),
            lambda turn: bare_append(bare, bare_ids[turn]),
        )
    comparisons = [
        ("append, 100,000 messages against 1,000", append_large, append_small, 2.0),
        ("list a thread, 100,000 against 1,000", list_large, list_small, 2.0),
        ("append against bare sqlite3, at 100,000", append_large, append_bare, 1.5),
        *session_comparisons(folder / "sessions.db"),
        *lock_comparisons(folder),
    ]
    for name, ours, base, target in comparisons:
        print(f"{name:46}{ours:6.3f} / {base:.3f} ms = {ours / base:.2f}x  (target {target}x)")
    print(f"5,000 threads: first page {page:.0f} ms, all {everything:.0f} ms")
    print(f"search through 100,000 messages: {search:.0f} ms")
    return int(any(ours / base > target for _, ours, base, target in comparisons))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
