"""What the routes share: how a key is matched, and the refusal of input that a route would drop."""

import json
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Annotated, Any, cast

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.routing import APIRoute
from starlette.convertors import PathConvertor, register_url_convertor

from amicus.api.failures import documented, operations_of
from amicus.api.models import KEY_SUFFIX
from amicus.api.users import Users
from amicus.errors import InvalidInputError


class _KeyConvertor(PathConvertor):
    """A key may hold slashes, so its suffix shows where it ends. A lone file has any name."""

    regex = f"(?s:.*{KEY_SUFFIX}|[^/]+)"


class _IdConvertor(PathConvertor):
    regex = r"(?s:.+)"


register_url_convertor("key", _KeyConvertor())
register_url_convertor("id", _IdConvertor())


async def _users(request: Request) -> Users:
    return cast(Users, request.app.state.users)


Key = Annotated[
    str, Path(description="The file's path within the source.", examples=["user-00001.db"])
]
AllUsers = Annotated[Users, Depends(_users)]


def router_for_a_user(prefix: str, tag: str) -> APIRouter:
    failures = documented(400, 401, 404, 413, 422, 500, 503)
    path = "/v1/users/{key:key}" + prefix
    return APIRouter(prefix=path, tags=[tag], responses=failures, route_class=StrictRoute)


class StrictRoute(APIRoute):
    """FastAPI ignores an unknown parameter, and a body that is sent to a route which takes none."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def strictly(request: Request) -> Response:
            method = "GET" if request.method == "HEAD" else request.method
            await _refuse_undocumented(request, operations_of(request)[method.lower()])
            return await handle(request)

        return strictly


async def _refuse_undocumented(request: Request, operation: dict[str, Any]) -> None:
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
