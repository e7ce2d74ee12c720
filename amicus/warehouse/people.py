"""Whether two files are the same person's: for moves, opt-outs, export and erasure.

Keys and inodes are used again, and files can be made from one template. So those only say where
to look. What shows that it is one person is an unchanged file, or a dated row that both hold.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from os.path import basename, lexists, realpath
from pathlib import Path
from typing import Literal, NamedTuple

from amicus import home, limits
from amicus.errors import FileError
from amicus.sqlite.connection import Connection
from amicus.userfile import copies
from amicus.userfile.extract import extract
from amicus.userfile.parts import Parts, key_of, plain_name
from amicus.warehouse.manifest import Identity, Known
from amicus.warehouse.store import Warehouse

Answer = Literal["yes", "unsure", "no"]

# Rows that hold a time to the second, so that two people hardly ever have the same one.
_DATED = {
    "reading_progress": ("book_id", "chapter_num", "completed_at"),
    "amicus_messages": ("message_id", "created_at"),
}


class Sighting(NamedTuple):
    """One file, as it was seen at one time."""

    key: str
    identity: Identity
    fingerprint: str | None = None
    history: frozenset[bytes] | None = None  # Its dated rows. None if they were not read.

    @classmethod
    def of(cls, key: str, file: Known) -> "Sighting":
        return cls(key, file.identity, file.fingerprint)


def same_person(then: Sighting, now: Sighting, *, is_same_place: bool) -> Answer:
    """Compare a file that a warehouse read with one that has its place, its inode or its key."""
    table, _, time = then.identity.created.partition(" ")
    other_table, _, other_time = now.identity.created.partition(" ")
    if table == other_table and time != other_time:
        return "no"
    if then.fingerprint and then.fingerprint == now.fingerprint:
        return "yes"
    has_inode = _inode(then) == _inode(now) and bool(now.identity.inode)
    if not (is_same_place or has_inode or _may_have_moved(then, now)):
        return "no"
    if now.history is None:  # The file is gone or damaged, and its place is all that we know.
        return "yes" if is_same_place else "unsure"
    return "yes" if now.history & (then.history or frozenset()) else "unsure"


def keys_in(
    warehouse: Warehouse, files: Iterable[Sighting], *, is_their_source: bool = False
) -> dict[str, Answer]:
    """Find the keys that may stand for these files' people. One may have no rows."""
    manifest, by_clue = warehouse.manifest, defaultdict[object, list[str]](list)
    for key, known in manifest.items():
        by_clue[plain_name(known.identity.path)].append(key)
        by_clue[known.identity.inode].append(key)
    found: dict[str, Answer] = {}
    for now in files:
        path = plain_name(now.identity.path)
        in_place = {*by_clue.get(path or None, ()), *_keys_for(warehouse, path)}
        in_place |= {now.key} if is_their_source else set()
        for key in {*in_place, *by_clue.get(now.identity.inode or None, ()), now.key}:
            then = Sighting.of(key, manifest.get(key, Known("unreadable", was_user=False)))
            if now.history is not None and key in manifest:
                then = then._replace(history=_stored_history(warehouse, key))
            answer = same_person(then, now, is_same_place=key in in_place)
            if answer != "no" and found.get(key) != "yes":
                found[key] = answer
    return found


def look_at(key: str, file: Parts, *, even_if_opted_out: bool) -> Sighting:
    """Open a file, to see whose it is. Of one that cannot be read, only its place is known."""
    identity, history = Identity(file.path, file.inode), None
    try:
        with copies.opened_copy(file, limits.LOCK_WAIT_SECONDS) as connection, connection.read():
            state, _ = extract(connection, lambda _: ())
            identity = identity._replace(created=state.created)
            if even_if_opted_out or not state.opted_out:
                history = frozenset(_history(connection))
    except FileError:
        return Sighting(key, identity, file.fingerprint)
    return Sighting(key, identity, file.fingerprint, history)


def as_last_read(warehouse: Warehouse, key: str) -> Sighting:
    """Describe a file by what a warehouse holds of it."""
    seen = Sighting.of(key, warehouse.manifest[key])
    return seen._replace(history=_stored_history(warehouse, key) or None)


def _may_have_moved(then: Sighting, now: Sighting) -> bool:
    """A folder that is moved to another disk, or replaced by a link, keeps only its keys."""
    if then.key != now.key or not (was_at := then.identity.path):
        return False
    return not lexists(was_at) or plain_name(realpath(was_at)) == plain_name(now.identity.path)


def _inode(file: Sighting) -> tuple[int, str]:
    return file.identity.inode, key_of(plain_name(basename(file.identity.path or file.key)))  # noqa: PTH119


def _keys_for(warehouse: Warehouse, path: str) -> Iterator[str]:
    """Give the key that a path has in the warehouse's source. Tables can outlast the manifest."""
    source, name, file = warehouse.metadata.source, warehouse.folder.name, Path(path)
    for place in (file, *file.parents) if path else ():
        if plain_name(source) == str(place) or name == home.source_id(place):
            yield key_of(file.name if file == place else file.relative_to(place).as_posix())


def _history(connection: Connection) -> Iterator[bytes]:
    with connection.read() as con:
        for table in connection.tables() & _DATED.keys():
            row = " || ' ' || ".join(_DATED[table])
            rows = con.execute(f"SELECT CAST({row} AS BLOB) FROM {table}")
            yield from (text for (text,) in rows if text)


def _stored_history(warehouse: Warehouse, key: str) -> frozenset[bytes]:
    raw = {f"raw_{table}": columns for table, columns in _DATED.items()}
    tables = warehouse.rows_of(filter(warehouse.has, raw), [key])
    rows = (row for name, found in tables.items() for row in found.select(raw[name]).iter_rows())
    return frozenset(" ".join(map(str, row)).encode() for row in rows)
