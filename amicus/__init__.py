"""Study profiles, usage and conversations in Companion Study's user.db.

What is named here is the public API. Importing it loads none of Dagster, DuckDB or Polars.
"""

from amicus.chats.model.objects import ChatMessage, ChatSession, Citation, Message, Thread
from amicus.chats.saving.autosave import Autosaver
from amicus.chats.search.finding import SearchHit
from amicus.chats.transfer.importing import ImportReport
from amicus.errors import (
    AmicusError,
    ConflictError,
    ExtensionError,
    FileError,
    InvalidInputError,
    LimitError,
    LockedError,
    NotFoundError,
    QuotaError,
)
from amicus.profile.prose import SectionExplanation
from amicus.profile.signals import Signals
from amicus.store.database import Database, open
from amicus.store.reader import Profile
from amicus.store.usage import CountedQuery, MonthlyUsage

__all__ = [
    "AmicusError",
    "Autosaver",
    "ChatMessage",
    "ChatSession",
    "Citation",
    "ConflictError",
    "CountedQuery",
    "Database",
    "ExtensionError",
    "FileError",
    "ImportReport",
    "InvalidInputError",
    "LimitError",
    "LockedError",
    "Message",
    "MonthlyUsage",
    "NotFoundError",
    "Profile",
    "QuotaError",
    "SearchHit",
    "SectionExplanation",
    "Signals",
    "Thread",
    "open",
]
