"""Numbers, dates and rankings as the page says them. A number that is None was withheld."""

from collections.abc import Sequence
from datetime import date

from amicus.profile.words import listed, percent
from amicus.report.figures import Row
from amicus.report.privacy import FEWEST_PEOPLE

WITHHELD = "\N{EN DASH}"
QUOTA_PARTS = {"near_quota": "Near it", "at_quota": "At it", "past_quota": "Past it"}


def number(value: int | None) -> str:
    return WITHHELD if value is None else f"{value:,}"


def counted(value: int, one: str, many: str = "") -> str:
    return f"{value:,} {one if value == 1 else many or one + 's'}"


def people(value: int | None) -> str:
    if value is None:
        return f"fewer than {FEWEST_PEOPLE} people"
    return counted(value, "person", "people") if value else "nobody"


def share(part: int | None, whole: int) -> str:
    if part is None:
        return WITHHELD
    return percent(part / whole) if part else "0%"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def day_name(day: date) -> str:
    return f"{day.day} {day:%B} {day.year}"


def month_name(month: str, spelling: str = "%B") -> str:
    return date.fromisoformat(f"{month}-01").strftime(spelling)


def leads(ranked: Sequence[Row], name: str, field: str) -> str:
    """`Job leads`, or those who tie."""
    names = [row[name] for row in ranked if row[field] == ranked[0][field]]
    if len(names) > 2:
        return f"{names[0]} and {len(names) - 1} others tie"
    return f"{listed(names)} {'tie' if names[1:] else 'leads'}"


def quota_now(row: Row) -> str:
    """How a quota stands in the running month."""
    name, month = f"the quota of {row['quota']:,}", month_name(row["month"])
    if row["people"] == 0:
        return f"Nobody is near {name} so far in {month}"
    total = f"So far in {month}, {people(row['people'])} are near, at or past {name}"
    parts = [
        f"{row[field]:,} {place.lower()}" for field, place in QUOTA_PARTS.items() if row[field]
    ]
    is_split_known = all(row[field] is not None for field in QUOTA_PARTS)
    return f"{total}: {listed(parts)}" if is_split_known else total
