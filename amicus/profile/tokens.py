"""Counting GPT-2 tokens offline, from its bundled merge list (see gpt2_merges.LICENSE).

The count is cautious: text that spells a special token is counted as ordinary text.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path

_PIECES = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_LONGEST_PIECE = 256  # Merging is quadratic. A longer piece counts a token a byte, its worst case.

# The merge list spells each byte as a visible character: itself, or one from U+0100 on.
_INVISIBLE = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
_SPELLING = {byte: 0x100 + index for index, byte in enumerate(_INVISIBLE)}


def count(text: str) -> int:
    return sum(map(_count_piece, _splitter()(text)))


@lru_cache(maxsize=20_000)
def _count_piece(piece: str) -> int:
    parts = list(piece.encode().decode("latin-1").translate(_SPELLING))
    ranks = _ranks()
    while len(parts) <= _LONGEST_PIECE:
        pairs = enumerate(map(" ".join, pairwise(parts)))
        if not (mergeable := [(ranks[pair], at) for at, pair in pairs if pair in ranks]):
            break
        _, at = min(mergeable)
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    return len(parts)


@cache
def _splitter() -> Callable[[str], list[str]]:
    import regex

    return regex.compile(_PIECES).findall


@cache
def _ranks() -> dict[str, int]:
    merges = Path(__file__).with_name("gpt2_merges.txt").read_text(encoding="utf-8")
    return {pair: rank for rank, pair in enumerate(merges.splitlines()[1:])}
