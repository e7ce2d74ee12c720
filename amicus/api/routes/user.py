from fastapi import Response

from amicus.api import models
from amicus.api.failures import documented
from amicus.api.routes.common import AllUsers, Key, router_for_a_user

router = router_for_a_user("", "users")

_CREATED = {"model": models.User, "description": "The file is new."}


@router.put("", responses=documented(409) | {201: _CREATED})
async def create_user(users: AllUsers, key: Key, response: Response) -> models.User:
    """Create the person's file, or bring the Amicus tables in it up to date."""
    response.status_code = 201 if await users.create(key) else 200
    return models.User(key=key)
