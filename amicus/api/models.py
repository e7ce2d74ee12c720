"""What requests hold, and the answers for which the library has no type of its own."""

from datetime import datetime
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, StrictBool, create_model

import amicus
from amicus import limits, times

Id = Annotated[str, Field(min_length=1, max_length=limits.ID_CHARACTERS)]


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
    thread_id: Id | None = None
    chapter_ref: str | None = Field(None, examples=["romans/9"])


class ThreadChange(Body):
    title: str | None = None
    pinned: StrictBool | None = None


class NewMessage(Body):
    role: Literal["user", "assistant"]
    content: str
    message_id: Id | None = Field(None, description="Give one, and a repeat is harmless.")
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
