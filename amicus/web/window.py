"""Which messages of a long conversation are on show."""

from collections.abc import Mapping, Sequence

STEP = 200


def choose(ids: Sequence[str], asked: Mapping[str, str], size: int) -> range:
    """From `first` to `last`, so that what the reader has before their eyes stays.

    Without `last` it runs to the end. Without `first` it is `size` messages: those around
    `message`, or else the latest.
    """
    index = {message_id: number for number, message_id in enumerate(ids)}
    first, last, found = (index.get(asked.get(name, "")) for name in ("first", "last", "message"))
    if first is not None:
        return range(first, len(ids) if last is None else max(first, last) + 1)
    latest = len(ids) - size
    start = max(latest if found is None else min(found - size // 2, latest), 0)
    return range(start, min(start + size, len(ids)))


def bounds(ids: Sequence[str], start: int, stop: int) -> dict[str, str]:
    """The `first` and `last` that ask for these messages, as HTML attributes."""
    return {
        "data-first": ids[max(start, 0)] if ids else "",
        "data-last": ids[stop - 1] if stop < len(ids) else "",
    }
