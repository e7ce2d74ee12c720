"""Seeded damage to real files, and what a run over a folder of them does to each."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import cycle
from random import Random

from tests.helpers import User, refresh
from tests.safety import files, kills

PAGE = 4096


def truncated(data, rng):
    del data[rng.choice([rng.randrange(len(data)), _page(data, rng), -rng.randrange(1, PAGE)]) :]


def encrypted(data, rng):
    data[:] = rng.randbytes(len(data))


def zeroed_page(data, rng):
    at = _page(data, rng)
    data[at : at + PAGE] = bytes(PAGE)


def misplaced_page(data, rng):
    at, other = _page(data, rng), _page(data, rng)
    data[at : at + PAGE] = data[other : other + PAGE]


def garbled_header(data, rng):
    data[rng.randrange(16, 100)] = rng.randrange(256)


def garbled_page_header(data, rng):
    data[_page(data, rng) + rng.randrange(12)] = rng.randrange(256)


def false_free_page(data, rng):
    """The free list names a page that is in use, so a careless write would land on it."""
    in_use = _page(data, rng) // PAGE + 1
    data += (bytes(4) + (1).to_bytes(4) + in_use.to_bytes(4)).ljust(PAGE, b"\0")
    data[28:40] = (len(data) // PAGE).to_bytes(4) * 2 + (2).to_bytes(4)


def flipped_bits(data, rng):
    used = [at for at in rng.sample(range(len(data)), 2_000) if data[at]]
    for at in used[: rng.randint(1, 8)]:
        data[at] ^= 1 << rng.randrange(8)


def garbled_values(data, rng):
    """Within the rows that a run reads, where the pages may stay sound."""
    for word in rng.choices([b"2026-", b"romans", b"calvin", b"Abraham", b"user"], k=6):
        if (at := data.find(word, rng.randrange(len(data)))) > 0:
            data[at + rng.randrange(-6, 16)] = rng.randrange(256)


DAMAGES = (
    truncated,
    encrypted,
    zeroed_page,
    misplaced_page,
    garbled_header,
    garbled_page_header,
    false_free_page,
    flipped_bits,
    garbled_values,
)


def live_copy(path):
    note = "INSERT INTO user_notes (verse_ref, note_text) VALUES ('john 1', 'in the WAL')"
    return files.with_unmerged_wal(files.reader(path), note)


SCENES = (*kills.SCENES, live_copy)


@dataclass
class Tally:
    causes: Counter = field(default_factory=Counter)  # Of those listed, and left as they were.
    written: int = 0  # Despite the damage, and with nothing lost.
    good: int = 0  # Sound files among them that got what they get alone.
    harmed: list = field(default_factory=list)


def damage_files(folder, count, *, seed=0, run=lambda source: refresh(source).report.failed):
    """Run on `count` damaged files, with a sound one after every ninth. `run` gives the causes."""
    originals = [scene(folder / "originals" / f"{scene.__name__}.db").path for scene in SCENES]
    source, damaged, good = folder / "source", [], []
    for number, harm, original in zip(range(count), cycle(DAMAGES), cycle(originals)):
        path = files.copy(original, source / f"{number:04}-{harm.__name__}-{original.name}")
        data = bytearray(path.read_bytes())
        harm(data, Random(f"{seed}/{number}"))
        path.write_bytes(data)
        files.copy(path, folder / "before" / path.name)
        damaged.append(path)
        if number % 9 == 0:
            good.append(files.copy(originals[0], source / f"{number:04}-sound.db"))

    failed, tally = run(source), Tally()
    for path in damaged:
        before = folder / "before" / path.name
        if path.name in failed and files.on_disk(path) == files.on_disk(before):
            tally.causes[failed[path.name]] += 1
        elif path.name not in failed and _is_written_without_loss(before, path):
            tally.written += 1
        else:
            tally.harmed.append(path.name)
    refresh(originals[0])
    wanted = files.contents(originals[0])
    tally.good = sum(files.contents(path) == wanted for path in good)
    return tally


def _is_written_without_loss(before, path):
    old, new = files.contents(before), files.contents(path)
    return not files.lost(old, new) and User(path).cached() is not None


def _page(data, rng):
    return rng.randrange(1, len(data) // PAGE) * PAGE
