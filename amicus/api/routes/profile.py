from functools import partial
from typing import Annotated

from fastapi import Path, Response
from starlette.background import BackgroundTask

from amicus import SectionExplanation
from amicus.api import answers, models
from amicus.api.failures import documented
from amicus.api.routes.common import AllUsers, Key, router_for_a_user
from amicus.api.users import Users

router = router_for_a_user("/profile", "profile")

Name = Annotated[str, Path(description="A `section` of the list.", examples=["position"])]


@router.get("", response_model=models.Profile)
async def get_profile(users: AllUsers, key: Key) -> Response:
    """Give the current profile. Send its `prose` with the person's question."""
    return _sent(users, key, await users.profile(key))


@router.post("", response_model=models.Profile)
async def regenerate_profile(users: AllUsers, key: Key) -> Response:
    """Compute the profile afresh, and store it even while the app has the file open."""
    return _sent(users, key, await users.profile(key, force=True))


@router.delete("", status_code=204, responses=documented(409))
async def clear_profile(users: AllUsers, key: Key) -> None:
    """Remove the stored profile. Hidden sections stay hidden."""
    await users.write(key, lambda db: db.profile.clear())


@router.get("/sections")
async def list_sections(users: AllUsers, key: Key) -> list[SectionExplanation]:
    """Give each section's rule, evidence and status, those that are off included."""
    return await users.compute(key, answers.sections)


@router.put("/sections/{name}", response_model=models.Profile, responses=documented(409))
async def set_section(
    users: AllUsers, key: Key, name: Name, body: models.SectionChoice
) -> Response:
    """Hide a section or send it again, and give the new profile."""
    users.require_write_back()
    choose = partial(answers.choose, section=name, hidden=body.hidden)
    return _sent(users, key, await users.compute(key, choose))


def _sent(users: Users, key: str, answer: answers.ProfileAnswer) -> Response:
    """The worker has validated it against `models.Profile`."""
    then = BackgroundTask(users.read_back, key) if answer.was_written else None
    return Response(answer.json, media_type="application/json", background=then)
