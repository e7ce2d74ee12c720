"""An import file, zipped or not, as one JSON value for each conversation."""

import io
import json
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO, NamedTuple

from amicus import limits
from amicus.chats.transfer import formats
from amicus.chats.transfer.formats import own
from amicus.chats.transfer.formats.fields import LeftOut, Tally
from amicus.errors import InvalidInputError, LimitError

_WRAPPERS = ("sessions", "conversations", "chats", "threads", "data")
_WHOLE_LINE = re.compile(r"^(\{.*\}|\[\{.*\}\])[ \t]*$", re.MULTILINE)


class Entry(NamedTuple):
    """A conversation's place in the file, and its value or why that could not be read."""

    place: str
    value: object


def entries(file: IO[bytes], left_out: Tally) -> list[Entry]:
    if not file.seekable():  # A pipe has no size to ask for, so the read is bounded.
        file = io.BytesIO(file.read(limits.IMPORT_BYTES + 1))
        _check_size(len(file.getvalue()))
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if file.read(4) in (b"PK\x03\x04", b"PK\x05\x06"):
        return _zipped(file, left_out)
    _check_size(size)
    file.seek(0)
    data = file.read(limits.IMPORT_BYTES + 1)  # A device has more than its size says.
    _check_size(len(data))
    return _entries(data)


def _unknown_format() -> InvalidInputError:
    return InvalidInputError(f"not in a format that we know; {formats.NAMES}")


def _check_size(size: int, verb: str = "") -> None:
    if size > limits.IMPORT_BYTES:
        raise LimitError(f"{verb}over the import limit of {limits.IMPORT_BYTES // 2**20} MiB")


def _zipped(file: IO[bytes], left_out: Tally) -> list[Entry]:
    try:
        with zipfile.ZipFile(file) as archive:
            members = _conversation_files(archive, left_out)
            _check_size(sum(member.file_size for member in members), "its JSON unpacks to ")
            found = [entry for member in members for entry in _member_entries(archive, member)]
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeDecodeError):
        raise InvalidInputError("the zip is damaged or cut short; download it again") from None
    except RuntimeError:
        raise InvalidInputError(
            "the zip has a password or an unusual compression; unpack it, and import its JSON"
        ) from None
    if found and not any(formats.recognise(value) for _, value in found):
        raise InvalidInputError(f"{found[0].place}: {found[0].value}")
    return found


def _conversation_files(archive: zipfile.ZipFile, left_out: Tally) -> list[zipfile.ZipInfo]:
    """`conversations.json` and its numbered kin or, in a zip without them, all the JSON."""
    names = {
        member: name
        for member in sorted(archive.infolist(), key=lambda member: member.filename)
        # macOS adds a `._` twin of each file.
        if not (member.is_dir() or (name := PurePosixPath(member.filename).name.lower())[0] == ".")
    }
    data = [member for member, name in names.items() if name.endswith((".json", ".jsonl"))]
    chosen = [member for member in data if names[member].startswith("conversations")] or data
    if not chosen:
        if any(name.endswith(".zip") for name in names.values()):
            raise InvalidInputError("the zip holds other zips; unpack it, and import those")
        raise _unknown_format()
    left_out[LeftOut.FILE] += len(names) - len(chosen)
    return chosen


def _member_entries(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> list[Entry]:
    with archive.open(member) as file:
        data = file.read(member.file_size + 1)  # Bounded, in case the stated size is false.
    try:
        found = _entries(data)
    except InvalidInputError as error:
        return [Entry(member.filename, error)]
    return [Entry(f"{member.filename}, {place}", value) for place, value in found]


def _entries(data: bytes) -> list[Entry]:
    text = _text(data)
    try:
        document = _decode(text)
    except LimitError:
        raise
    except InvalidInputError as error:
        is_one_array = text.lstrip().startswith("[") and not _WHOLE_LINE.match(text.lstrip())
        if is_one_array or not _WHOLE_LINE.search(text):
            raise InvalidInputError(f"{error}; {formats.NAMES}") from None
        found = list(_lines(text))
        if not any(isinstance(value, dict | list) for _, value in found):
            raise InvalidInputError(f"{error}; {formats.NAMES}") from None
    else:
        found = [Entry(f"record {n}", value) for n, value in enumerate(_listed(document), 1)]
    found = list(_conversations(found))
    if found and not any(formats.recognise(value) for _, value in found):
        raise _unknown_format()
    return found


def _text(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInputError(
            f"not UTF-8 text (at byte {error.start}); if it is JSON, save it as UTF-8;"
            f" {formats.NAMES}"
        ) from None
    if not text.strip():
        raise InvalidInputError("the file is empty")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode(text: str) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        raise InvalidInputError(
            f"not valid JSON at {line}column {error.colno}: {error.msg.removesuffix(' at')}"
        ) from None
    except RecursionError:
        raise own.too_deep() from None
    except ValueError:
        raise InvalidInputError("holds a number with too many digits") from None


def _lines(text: str) -> Iterator[Entry]:
    for number, line in enumerate(text.split("\n"), start=1):
        if line := line.removeprefix("\ufeff").strip(" \t"):  # Joined files each bring a BOM.
            try:
                yield Entry(f"line {number}", _decode(line))
            except InvalidInputError as error:
                yield Entry(f"line {number}", error)


def _listed(document: object) -> list[object]:
    if isinstance(document, dict) and not formats.recognise(document):
        lists = (document[key] for key in _WRAPPERS if isinstance(document.get(key), list))
        return next(lists, [document])
    return document if isinstance(document, list) else [document]


def _conversations(found: list[Entry]) -> Iterator[Entry]:
    """A bare list of messages is one conversation, be it the whole file or one of its values."""
    values = [value for _, value in found]
    if any(map(own.is_message, values)) and not any(map(formats.recognise, values)):
        broken = [entry for entry in found if isinstance(entry.value, InvalidInputError)]
        messages = [value for value in values if not isinstance(value, InvalidInputError)]
        yield from (Entry(found[0].place, {"messages": messages}), *broken)
        return
    for place, value in found:
        if isinstance(value, list) and any(map(own.is_message, value)):
            yield Entry(place, {"messages": value})
        elif isinstance(value, list) and any(map(formats.recognise, value)):  # Joined exports.
            yield from (Entry(f"{place}, item {n}", each) for n, each in enumerate(value, 1))
        else:
            yield Entry(place, value)
