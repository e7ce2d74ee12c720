"""What the routes share: how a key is matched, and the refusal of input that a route would drop."""

import json
from contextlib import suppress
from typing import Annotated, cast

from fastapi import APIRouter, Depends, Path, Request
from starlette.convertors import PathConvertor, register_url_convertor

from amicus.api.failures import documented
from amicus.api.users import Users
from amicus.errors import InvalidInputError


class _KeyConvertor(PathConvertor):
    """A key may hold slashes, so its suffix shows where it ends. A lone file has any name."""

    regex = r"(?s:.*\.(?i:db|sqlite3?)~*|[^/]+)"


register_url_convertor("key", _KeyConvertor())


async def _users(request: Request) -> Users:
    return cast(Users, request.app.state.users)


Key = Annotated[
    str, Path(description="The file's path within the source.", examples=["user-00001.db"])
]
AllUsers = Annotated[Users, Depends(_users)]


def router_for_a_user(prefix: str, tag: str) -> APIRouter:
    failures = documented(400, 401, 404, 413, 422, 500, 503)
    return APIRouter(prefix="/v1/users/{key:key}" + prefix, tags=[tag], responses=failures)


async def refuse_undocumented(request: Request) -> None:
    """FastAPI ignores an unknown parameter, and a body that is sent to a route which takes none."""
    paths = request.app.openapi()["paths"]
    operation = paths[request.scope["route"].path_format][request.method.lower()]
    known = {each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"}
    if unknown := request.query_params.keys() - known:
        raise InvalidInputError(f"unknown parameter {min(unknown)!r}")
    if "requestBody" not in operation and (body := await request.body()):
        fields = None
        with suppress(ValueError, RecursionError):
            fields = json.loads(body)
        if not isinstance(fields, dict):
            raise InvalidInputError("this route takes no body")
        if fields:
            raise InvalidInputError(f"unknown field {min(fields)!r}: this route takes none")
