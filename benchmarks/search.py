"""Search at 100,000 messages, as a ratio against `exact` in one run: `python -m benchmarks.search`.

Exits 1 if the default search is the slower one where few messages match.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import amicus
from benchmarks.chats import fill, medians

MESSAGES = 100_000
ROUNDS = 5
TARGET = 1.0
ANSWER = (
    "## Two readings\n\nPaul’s word is **ἀγάπη**, and behind it stands the Hebrew *חֶסֶד*"
    " [section_panel:romans-9-s1-mac]. Readers have understood election in two ways:\n\n"
    "- as God’s choice of a people, as in Romans 9:6–13;\n"
    "- as the choice of each person, which the [Institutes](https://example.org/3/21) defend.\n\n"
    "Both begin with Jacob and Esau, and both end in mercy."
)
GREEK = "Ἐν ἀρχῇ ἦν ὁ λόγος, καὶ ὁ λόγος ἦν πρὸς τὸν θεόν, καὶ θεὸς ἦν ὁ λόγος. " * 3
SOURCE = {
    "chunk_id": "section_panel:romans-9-s1-mac",
    "source_type": "section_panel",
    "display_label": "MacArthur on Romans 9",
}


def set_answers(path: Path, answer: str) -> None:
    """Each also gets a source, and one in a hundred names Melchizedek."""
    with closing(sqlite3.connect(path)) as con, con:
        con.execute(
            "UPDATE amicus_messages SET citations_json = ?,"
            " content = ? || iif(rowid % 100 = 0, ' See Melchizedek.', '')"
            " WHERE role = 'assistant'",
            (json.dumps([SOURCE]), answer),
        )


def compare(name: str, path: Path, text: str, limit: int | None = None) -> float:
    with amicus.open(path) as db:
        default, exact = medians(
            ROUNDS,
            lambda _: db.chats.search(text, limit),
            lambda _: db.chats.search(text, limit, exact=True),
        )
    print(f"{name:44}{default:6.0f} / {exact:4.0f} ms = {default / exact:.2f}x")
    return default / exact


def main(folder: Path) -> int:
    plain, rich, greek = folder / "plain.db", folder / "rich.db", folder / "greek.db"
    fill(plain, MESSAGES)
    fill(rich, MESSAGES)
    fill(greek, MESSAGES)
    set_answers(rich, ANSWER)
    set_answers(greek, GREEK)
    print(f"Default search against exact, {MESSAGES:,} messages (target {TARGET}x)")
    ratios = [
        compare("plain English, no match", plain, "no such words"),
        compare("like the app's, no match", rich, "no such words"),
        compare("like the app's, 500 matches", rich, "Melchizedek"),
        compare("answers in Greek, no match", greek, "no such words"),
    ]
    compare("the first 50 of 100,000 matches (no target)", rich, "election", 50)
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
