"""The top of the page: notices, the headline and the tiles."""

from typing import NamedTuple

from amicus.report.cards.words import capital, number, people, quota_now, share
from amicus.report.figures import Figures
from amicus.report.privacy import FEWEST_PEOPLE


class Tile(NamedTuple):
    label: str
    value: int | None
    detail: str


def notices(figures: Figures) -> list[str]:
    if not figures.totals["users"]:
        notice = "The last run found no user.db in this source."
    elif not figures.totals["profiles"]:
        notice = "Nobody has a profile: every user has opted out, or has an unreadable file."
    elif _is_tiny(figures):
        notice = f"{capital(people(None))} have a profile, so their reading and asking is withheld."
    else:
        return figures.warnings
    return [*figures.warnings, notice]


def headline(figures: Figures) -> list[str]:
    """How many people are active, and then how each quota stands this month."""
    if _is_tiny(figures):
        return []
    active = figures.totals["active_30_days"]
    return [
        f"{capital(people(active))} {'was' if active == 0 else 'were'} active in the last 30 days",
        *(quota_now(row) for row in figures.quotas if row["is_partial"]),
    ]


def tiles(figures: Figures) -> list[Tile]:
    totals = figures.totals
    users, opted_out = totals["users"], totals["opted_out"]
    fleet = [
        Tile("Users", users, f"{number(totals['profiles'])} with a profile"),
        Tile("Opted out", opted_out, f"{share(opted_out, users)} of users"),
    ]
    if _is_tiny(figures):
        return fleet if users else []
    return [
        Tile("Active people", totals["active_30_days"], "read or asked in 30 days"),
        Tile("Asked Amicus", totals["askers_30_days"], "people in 30 days"),
        Tile("Queries", totals["queries_30_days"], "to Amicus in 30 days"),
        *fleet,
        Tile("Thin profiles", totals["thin"], "with little history"),
    ]


def _is_tiny(figures: Figures) -> bool:
    return bool(figures.totals["profiles"] < FEWEST_PEOPLE)
