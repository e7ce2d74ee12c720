"""Which columns of a user.db an extension may not read, since they can hold a person's words."""

import re

# Tables that hold what a person wrote, what quotes it, or who they are.
_TABLES = re.compile(
    r"(amicus|guided|sqlite|app)_\w+|\w+_fts\w*|\w+_collections|user_notes|verse_highlights"
    r"|bookmark\w+|study_plan\w+|study_session_events|partner_profile_cache|user_preferences"
    r"|auth_profiles|analytics_events|flagged_content|sync_queue"
)
# Of those, only ids, times, counts and kinds are read. So a column that the app adds is private.
_HARMLESS = re.compile(
    r"(\w+_)?(id|at|day|days|date|month|ms|num|count|ref|type|step|mode)"
    r"|rowid|role|status|kind|color|pinned|entry_point|event_name"
)


def is_private(table: str, column: str) -> bool:
    return bool(_TABLES.fullmatch(table.lower())) and not _HARMLESS.fullmatch(column.lower())
