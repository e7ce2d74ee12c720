"""What a run writes back to each user.db. Each target is a table there, and a Dagster asset.

Every target but the profile holds the person's rows of a warehouse table as they are: its columns
after `user_key`, in their order, and the rows in the order of the target's primary key. To add one,
write its migration and list it in `amicus.engine.builtin`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    name: str
    made_from: str  # A warehouse table.
    description: str
    columns: dict[str, str]  # With their SQLite types.


PROFILE = Target(
    "partner_profile_cache",
    "profiles",
    "One row in each user.db: the profile sent with AI queries.",
    {
        "id": "INTEGER",
        "profile_prose": "TEXT",
        "raw_signals_hash": "TEXT",
        "raw_signals_json": "TEXT",
        "generated_at": "TEXT",
    },
)
MONTHS = Target(
    "amicus_usage_monthly",
    "monthly_usage",
    "One row per UTC month of usage, in each user.db.",
    {
        "month": "TEXT",
        "query_count": "INTEGER",
        "active_days": "INTEGER",
        "peak_day_queries": "INTEGER",
        "user_messages": "INTEGER",
        "assistant_messages": "INTEGER",
        "threads_started": "INTEGER",
    },
)
