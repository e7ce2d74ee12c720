"""Books and scholars: bundled, or from the app's content database."""

import csv
import hashlib
import os
import re
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from amicus import home
from amicus.errors import FileError
from amicus.sqlite.connection import Connection
from amicus.sqlite.fingerprint import fingerprint

# A descriptor's tradition is the first of these whose words it contains.
_TRADITIONS = {
    "Jewish": "Jewish",
    "Patristic": "Patristic",
    "Reformed": "Reformed",
    "Lutheran": "Lutheran",
    "Anglican": "Anglican",
    "Wesleyan": "Wesleyan",
    "Pentecostal": "Pentecostal",
    "Mainline": "Mainline",
    "Evangelical": "Evangelical",
    "Literary": "Literary|Narrative",
    "Critical": "Critical",
}
# The study of manuscripts, which is no tradition.
_TEXTUAL_CRITICISM = re.compile(r"\btext(ual)?[-‐‑–\s]+critical", re.IGNORECASE)


class Book(NamedTuple):
    book_id: str
    name: str
    genre: str | None


class Scholar(NamedTuple):
    scholar_id: str
    name: str
    tradition: str | None
    panel_key: str | None


@dataclass(frozen=True)
class Catalog:
    books: dict[str, Book]
    scholars: dict[str, Scholar]
    chapter_counts: dict[str, int]  # By `book_id`, for the books whose length is known.

    @cached_property
    def digest(self) -> str:
        entries = [
            sorted(part.items()) for part in (self.books, self.scholars, self.chapter_counts)
        ]
        return hashlib.sha256(repr(entries).encode()).hexdigest()


def load(scripture_db: str | os.PathLike[str] | None = None) -> Catalog:
    """The catalog in `scripture_db`, else the bundled one."""
    if not scripture_db:
        return bundled()
    path = home.expanded(scripture_db)
    version = fingerprint(os.path.realpath(path))
    return _read_once(os.fspath(path), version) if version else _read(os.fspath(path))


@cache
def bundled() -> Catalog:
    rows = _csv("books")
    books = [Book(row["book_id"], row["name"], row["genre"]) for row in rows]
    scholars = [
        Scholar(row["scholar_id"], row["name"], row["tradition"] or None, row["panel_key"])
        for row in _csv("scholars")
    ]
    return _catalog(books, scholars, {row["book_id"]: int(row["total_chapters"]) for row in rows})


def tradition_of(descriptor: str) -> str | None:
    """The tradition that one of the app's free descriptors names, if any."""
    descriptor = _TEXTUAL_CRITICISM.sub("", descriptor)
    for tradition, words in _TRADITIONS.items():
        if re.search(rf"\b({words})", descriptor, re.IGNORECASE):
            return tradition
    return None


@lru_cache(maxsize=4)
def _read_once(path: str, version: str) -> Catalog:
    return _read(path)


def _read(path: str) -> Catalog:
    panel_keys = {scholar.scholar_id: scholar.panel_key for scholar in bundled().scholars.values()}
    with Connection.to_read(path) as connection:
        books = _rows(connection, "books", "id", "name", "genre", optional="total_chapters")
        scholars = _rows(connection, "scholars", "id", "name", "tradition")
    return _catalog(
        [Book(key, name, genre or None) for key, name, genre, _ in books],
        [
            Scholar(key, name, tradition_of(text), panel_keys.get(key))
            for key, name, text in scholars
        ],
        {key: int(chapters) for key, _, _, chapters in books if chapters.isdecimal()},
    )


def _rows(
    connection: Connection, table: str, *names: str, optional: str | None = None
) -> list[tuple[str, ...]]:
    """The named columns as text. NULL, and an `optional` column that is missing, are empty."""
    with connection.read() as con:
        columns = {row[1].lower() for row in con.execute(f"PRAGMA table_info({table})")}
        for name in names:
            if name not in columns:
                lack = f"table {table} has no column {name}" if columns else f"no table {table}"
                raise FileError(connection.path, f"not the app's content database: {lack}")
        if optional:
            names += (optional if optional in columns else "NULL",)
        selected = ", ".join(f"CAST(coalesce({name}, '') AS TEXT)" for name in names)
        return con.execute(f"SELECT {selected} FROM {table} WHERE id IS NOT NULL").fetchall()


def _catalog(books: list[Book], scholars: list[Scholar], chapter_counts: dict[str, int]) -> Catalog:
    by_id = {b.book_id: b for b in books}, {s.scholar_id: s for s in scholars}
    return Catalog(*by_id, chapter_counts)


def _csv(name: str) -> list[dict[str, str]]:
    with Path(__file__).with_name(f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
