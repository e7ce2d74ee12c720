"""Instants in and out of text. Every `datetime` that leaves this module is aware and in UTC."""

from datetime import UTC, datetime

from amicus.errors import InvalidInputError


def parse(text: str) -> datetime:
    """Read the app's `2026-12-20 12:00:00`, or ISO 8601. Without a zone, it is UTC."""
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InvalidInputError(
            f"{text!r} is not a time; write it like 2026-12-20T12:00:00Z"
        ) from None


def resolve(as_of: datetime | str | None) -> datetime:
    """The caller's `as_of`, or now, cut to the second. Without a zone, it is UTC."""
    if as_of is None:
        return datetime.now(UTC).replace(microsecond=0)
    if not isinstance(as_of, datetime | str):
        raise InvalidInputError(f"as_of must be a datetime, not {type(as_of).__name__}")
    return parse(str(as_of)).replace(microsecond=0)


def to_app(moment: datetime) -> str:
    """The chat tables' spelling, which the app sorts as text. Milliseconds only if any."""
    utc = moment.astimezone(UTC).replace(tzinfo=None)
    return utc.isoformat(" ", "milliseconds" if utc.microsecond >= 1000 else "seconds")


def to_iso(moment: datetime) -> str:
    """`2026-12-20T12:00:00.000Z`: the app would read a time without a zone as local."""
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat("T", "milliseconds") + "Z"
