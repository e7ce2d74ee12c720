"""Reading a TOML file that a person wrote, perhaps in Notepad or by pasting from a web page."""

import re
import unicodedata
from pathlib import Path
from typing import Any

from amicus.errors import FileError, InvalidInputError


def read(path: Path) -> dict[str, Any]:
    import tomllib  # Most programs that import us have no such file.

    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise FileError(path, str(error.strerror).lower()) from error
    except UnicodeDecodeError:
        raise InvalidInputError(f"{path}: it must be saved as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InvalidInputError(f"{path}: not TOML: {error}{_culprit(text, str(error))}") from None


def _culprit(text: str, message: str) -> str:
    """Name the character at which parsing stopped, if it may look like another or like none."""
    if not (place := re.search(r"at line (\d+), column (\d+)", message)):
        return ""
    character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    if character.isascii():
        return ""
    name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
    return f"; the character there is {name}, so type that line again"
