"""An import file, zipped or not, as one JSON value for each conversation."""

import io
import json
import lzma
import os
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
            names = _file_names(archive)
            data = [member for member in names if names[member].endswith((".json", ".jsonl"))]
            # An export has other JSON beside its conversations, such as the account's.
            members = [each for each in data if names[each].startswith("conversations")] or data
            _check_size(sum(member.file_size for member in members), "its JSON unpacks to ")
            found = [entry for member in members for entry in _member_entries(archive, member)]
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeDecodeError):
        raise InvalidInputError("the zip is damaged or cut short; download it again") from None
    except RuntimeError:
        raise InvalidInputError(
            "the zip has a password or an unusual compression; unpack it, and import its JSON"
        ) from None
    left_out[LeftOut.FILE] += len(names) - len(members)
    if _has_conversation(found):
        return found
    if any(name.endswith(".zip") for name in names.values()):
        raise InvalidInputError(
            "the zip holds other zips; unpack it, and import the inner zip of conversations"
        )
    if found:
        raise InvalidInputError(f"{found[0].place}: {found[0].value}")
    if not members:
        raise _unknown_format()
    return []


def _file_names(archive: zipfile.ZipFile) -> dict[zipfile.ZipInfo, str]:
    """In order and in lower case, without the `._` twin that macOS adds of each file."""
    members = sorted(archive.infolist(), key=lambda member: member.filename)
    names = {m: PurePosixPath(m.filename).name.lower() for m in members if not m.is_dir()}
    return {member: name for member, name in names.items() if not name.startswith(".")}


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
        # Not an array that was cut short, whose lines may be conversations too.
        if not text.lstrip().startswith("[") and _has_conversation(lines := list(_lines(text))):
            return lines
        raise InvalidInputError(f"{error}; {formats.NAMES}") from None
    found = [Entry(f"record {n}", value) for n, value in enumerate(_listed(document), 1)]
    if found and not _has_conversation(found):
        raise _unknown_format()
    return found


def _has_conversation(found: list[Entry]) -> bool:
    return any(formats.recognise(value) for _, value in found)


def _text(data: bytes) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InvalidInputError(
            f"not UTF-8 text (at byte {error.start}); if it is JSON, save it as UTF-8;"
            f" {formats.NAMES}"
        ) from None
    if not text.strip():
        raise InvalidInputError("the file is empty")
    return text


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
        if line := line.removeprefix("\ufeff").strip():  # Joined files each bring a BOM.
            try:
                yield Entry(f"line {number}", _decode(line))
            except InvalidInputError as error:
                yield Entry(f"line {number}", error)


def _listed(document: object) -> list[object]:
    match document:
        case {"sessions": list(sessions)}:
            return sessions
        case {"data_files": list()}:
            raise InvalidInputError(
                "this is Claude's list of downloads, with no conversations in it; download"
                " conversations-000.zip (and any that follow) from its links, and import that zip"
            )
        case list():
            is_messages = any(map(own.is_message, document))
            if is_messages and not any(map(formats.recognise, document)):
                return [{"messages": document}]
            return document
    return [document]
