"""Counting GPT-2 tokens offline, from its bundled vocabulary (see gpt2_tokens.LICENSE)."""

from binascii import a2b_base64
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

_GPT2_PATTERN = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
# tiktoken panics on a very long run of white space. No profile is as long as one chunk.
_CHUNK = 50_000
_LONGEST_PROFILE = 2_000  # Characters, with room to spare. It bounds the cache of words.


def count(text: str) -> int:
    """The number of tokens. Text that spells a special token is counted as ordinary text."""
    words = text.split(" ")
    # No token reaches past a lone space, and profiles share most of their words.
    if len(text) <= _LONGEST_PROFILE and words == text.split():
        return _count_whole(words[0]) + sum(map(_count_after_a_space, words[1:]))
    return _count_whole(text)


@lru_cache(maxsize=8_192)
def _count_after_a_space(word: str) -> int:
    return _count_whole(f" {word}")


def _count_whole(text: str) -> int:
    encode = _encoder()
    return sum(len(encode(text[at : at + _CHUNK])) for at in range(0, len(text), _CHUNK))


@cache
def _encoder() -> Callable[[str], list[int]]:
    import tiktoken  # A cache hit does not need it.

    # tiktoken's own loaders download the vocabulary, or copy it to a cache folder.
    lines = Path(__file__).with_name("gpt2_tokens.txt").read_bytes().split()
    ranks = {a2b_base64(line): rank for rank, line in enumerate(lines)}
    encoding = tiktoken.Encoding(
        "gpt2", pat_str=_GPT2_PATTERN, mergeable_ranks=ranks, special_tokens={}
    )
    return encoding.encode_ordinary
