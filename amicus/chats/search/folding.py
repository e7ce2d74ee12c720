"""One spelling for texts that a search takes to be the same."""

import re
import string
import unicodedata
from collections.abc import Callable

# People type these as either of two things, so each keeps a mark of its own.
MAQAF = "\u05be"  # Joins Hebrew words: typed as a hyphen or a space.
HALF_RING = "\u02be"  # Aleph or ayin in transliteration: typed as an apostrophe, or not at all.

# What Unicode's decompositions do not cover.
_TYPED_AS = {
    **dict.fromkeys("‘’‚‛‹›′´ʹʼʻ᾽᾿׳", "'"),
    **dict.fromkeys("“”„‟«»″״", '"'),
    **dict.fromkeys("ʾʿ", HALF_RING),
    **{"ı": "i", "ø": "o", "ł": "l", "đ": "d", "ħ": "h", "æ": "ae", "œ": "oe", "−": "-"},
    MAQAF: MAQAF,
}
# The combining classes of Indic, Thai and kana signs, which spell a word and are always typed.
_SPELLING_MARKS = {0, *range(6, 10), *range(84, 133)}

_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_PUNCTUATION = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_MOSTLY_ASCII = 1.15  # Bytes for each character. Below it, folding only the rest is quicker.
_BEYOND_ASCII = re.compile(rb"[\x80-\xff][\x80-\xff]*")  # Scans twice as fast as `+`.


class _Table(dict[int, str]):
    """For `str.translate`, filled as characters are met."""

    def __init__(self, fold: Callable[[str], str]) -> None:
        self._fold = fold

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._fold(chr(code)))


def caseless(text: str) -> str:
    """Ignores case, and how accents are composed."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFD", text).casefold()
    # Turkish pairs I with ı and İ with i, which casefold() leaves apart.
    return unicodedata.normalize("NFC", folded.replace("i\u0307", "i").replace("ı", "i"))


def loose(text: str) -> str:
    """Also ignores accents, points and the shapes of quotes and dashes, a character at a time."""
    return text.lower() if text.isascii() else text.translate(_LOOSE)


def letters(utf8: bytes) -> bytes:
    """Loose letters and digits alone. Cheap, and equal wherever either spelling above is."""
    kept = utf8.translate(_LOWER, _PUNCTUATION)
    if kept.isascii():
        return kept
    text = kept.decode(errors="ignore")
    if len(kept) > len(text) * _MOSTLY_ASCII:
        return text.translate(_LETTERS).encode()
    return _BEYOND_ASCII.sub(_letters_of_run, kept)


def _letters_of_run(run: re.Match[bytes]) -> bytes:
    return run[0].decode(errors="ignore").translate(_LETTERS).encode()


def _loose_character(character: str) -> str:
    if character in _TYPED_AS:
        return _TYPED_AS[character]
    category = unicodedata.category(character)
    if category == "Pd":
        return "-"
    if category == "Cf":  # Invisible: joiners, soft hyphens and marks of direction.
        return ""
    # Marks go first, because casefold() turns an iota subscript into a letter.
    parts = unicodedata.normalize("NFKD", character)
    bare = "".join(part for part in parts if unicodedata.combining(part) in _SPELLING_MARKS)
    return "".join(_TYPED_AS.get(part, part) for part in bare.casefold())


def _letter(character: str) -> str:
    # Without iota, since `caseless` spells out a subscript one and `loose` drops it.
    parts = _loose_character(character)
    return "".join(part for part in parts if part.isalnum() and part not in ("ι", HALF_RING))


_LOOSE = _Table(_loose_character)
_LETTERS = _Table(_letter)
