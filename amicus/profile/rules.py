"""Every threshold of the profile. The queries take those they need as parameters."""

from datetime import timedelta

RECENT_DAYS = 30
RECENT_CHAPTERS = 10
TOP_SCHOLARS = 5

FOCUS_DAYS = 14
FOCUS_CHAPTERS = 3
DEEP_OPENS = 10
TRADITION_SHARE = 0.30
THIN_BELOW_CHAPTERS = 5
POSITION_WINDOW = timedelta(hours=24)

MAX_TOKENS = 200
MAX_AGE = timedelta(days=7)
