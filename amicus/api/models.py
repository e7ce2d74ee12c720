"""What requests hold, and the answers for which the library has no type of its own."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    StrictBool,
    create_model,
)

import amicus
from amicus import limits, times

KEY_SUFFIX = r"\.(?i:db|sqlite3?)~*"  # Shows where a key ends in a route's path.

_CHAPTER_REF = r"^([1-3]_)?[a-z][a-z_]{0,29}[/:][1-9][0-9]{0,2}$"
_THREAD_ID_RULE = (
    "must fit in a URL's path: no part between slashes is `.` or `..`, no slash follows `.db`,"
    " `.sqlite` or `.sqlite3`, and it does not end in `/messages`"
)


def _chapter_ref(text: str) -> str:
    """A run copies the book into the warehouse, where nobody's own words belong."""
    if not re.fullmatch(_CHAPTER_REF, text):
        raise ValueError("must be a book's id and a chapter, such as romans/9 or 1_john/4")
    return text


def _addressable(thread_id: str) -> str:
    is_dropped_by_clients = not {".", ".."}.isdisjoint(thread_id.split("/"))
    if is_dropped_by_clients or re.search(f"{KEY_SUFFIX}/|/messages$", thread_id):
        raise ValueError(_THREAD_ID_RULE)
    return thread_id


Id = Annotated[str, Field(min_length=1, max_length=limits.ID_CHARACTERS)]
ThreadId = Annotated[Id, AfterValidator(_addressable)]
ChapterRef = Annotated[
    str, Field(json_schema_extra={"pattern": _CHAPTER_REF}), AfterValidator(_chapter_ref)
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class SectionChoice(Body):
    hidden: StrictBool


class Quota(Body):
    monthly_limit: int = Field(ge=0, strict=True)


class Refund(Body):
    day: str = Field(
        description="The `day` on which the query was counted.",
        json_schema_extra={"format": "date"},
    )


class NewThread(Body):
    title: str | None = Field(None, description="Default: taken from the first question.")
    thread_id: ThreadId | None = Field(None, description=f"It {_THREAD_ID_RULE}.")
    chapter_ref: ChapterRef | None = Field(None, examples=["romans/9"])


class ThreadChange(Body):
    title: str | None = None
    pinned: StrictBool | None = None


class NewMessage(Body):
    role: Literal["user", "assistant"]
    content: str
    message_id: Id | None = Field(
        None, description="Unique among all the person's threads. With one, a repeat is harmless."
    )
    citations: list[amicus.Citation] = Field(default_factory=list)
    follow_ups: list[str] = Field(default_factory=list)


class User(BaseModel):
    key: str


class Usage(BaseModel):
    today: int
    this_month: int
    monthly: list[amicus.MonthlyUsage]


class DayUsage(BaseModel):
    day: str = Field(json_schema_extra={"format": "date"})
    query_count: int


class Deleted(BaseModel):
    threads: int
    wipe_pending: bool = Field(description="Whether their text may still be in the file's bytes.")


class Health(BaseModel):
    ok: bool


class Failure(BaseModel):
    error: str


_PROFILE_FIELDS: dict[str, Any] = get_type_hints(amicus.Profile) | {
    "generated_at": Annotated[datetime, PlainSerializer(times.to_iso)],  # As the commands spell it.
    "token_count": int,
}
Profile = create_model("Profile", __doc__=amicus.Profile.__doc__, **_PROFILE_FIELDS)
