"""Every threshold of the profile. A query takes those that it needs as `$name` parameters."""

from dataclasses import dataclass, field
from datetime import timedelta

RECENT_CHAPTERS = 10
TOP_SCHOLARS = 5
THIN_BELOW_CHAPTERS = 5
POSITION_WINDOW = timedelta(hours=24)
IDLE_AFTER = timedelta(days=30)  # A plan that has lain longer is given its month.
MAX_AGE = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class Rules:
    """What a rules file may set."""

    recent_days: int = 30
    focus_days: int = 14
    focus_chapters: int = 3
    deep_opens: int = 10
    tradition_share: float = 0.30
    tradition_opens: int = 3
    max_tokens: int = 200
    optional_sections: tuple[str, ...] = ()
    monthly_quotas: tuple[int, ...] = (300, 1500)  # For the report alone.
    extensions: tuple[str, ...] = ()  # Each is `module:name`.
    # The rules file's folder, from which an extension may be imported.
    folder: str | None = field(default=None, compare=False, repr=False)
