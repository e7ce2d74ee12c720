"""Every failure as `{"error": ...}`, with the status that says whose it is to mend."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from amicus import errors
from amicus.api import models
from amicus.userfile.parts import plain_name


class UnavailableError(errors.AmicusError):
    """The source is gone, or seems unmounted."""


# The first that fits counts.
_STATUSES: list[tuple[type[errors.AmicusError], int]] = [
    (errors.ExtensionError, 500),
    (errors.InvalidInputError, 422),
    (errors.NotFoundError, 404),
    (errors.ConflictError, 409),
    (errors.QuotaError, 429),
    (errors.LockedError, 503),
    (UnavailableError, 503),
    (errors.AmicusError, 500),
]
_MEANINGS = {
    400: "The body cannot be read.",
    401: "The token is missing or wrong.",
    404: "There is no such user or thread.",
    409: "The id is taken, or the file may not be written.",
    413: "The body is too large.",
    422: "A field or parameter is wrong or unknown.",
    429: "The month's queries are used up.",
    500: "The person's file is damaged, or an extension failed on it.",
    503: "The file is locked or busy, or the source is gone. Try again.",
}


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Describe these failures, for the OpenAPI document."""
    return {n: {"model": models.Failure, "description": _MEANINGS[n]} for n in statuses}


def failure(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps({"error": message}), status, headers, "application/json")


def operations_of(request: Request) -> dict[str, Any]:
    """Give what the OpenAPI document says of the request's path, by method."""
    return dict(request.app.openapi()["paths"][request.scope["route"].path_format])


def install(app: FastAPI) -> None:
    app.exception_handler(errors.AmicusError)(_expected)
    app.exception_handler(RequestValidationError)(_invalid)
    app.exception_handler(HTTPException)(_refused)
    app.exception_handler(Exception)(_unexpected)


async def _expected(request: Request, error: errors.AmicusError) -> Response:
    status = next(status for kind, status in _STATUSES if isinstance(error, kind))
    cause = message = str(error)
    if isinstance(error, errors.FileError):  # The caller knows the key, and needs no path.
        key = request.path_params.get("key")
        message = f"{key}: {error.cause}" if key else error.cause
        cause = error.cause.replace(plain_name(error.path.name), "KEY")  # It may name a `-wal`.
    if status >= 500:
        request.state.cause = cause  # For the request's line in the log.
    return failure(status, message, {"Retry-After": "1"} if status == 503 else None)


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    if isinstance(error.body, bytes):
        return failure(422, "the body must be JSON, sent with Content-Type: application/json")
    return failure(422, "; ".join(map(_problem, error.errors())))


def _problem(problem: Mapping[str, Any]) -> str:
    if problem["type"] == "json_invalid":
        return "the body is not valid JSON"
    where, *path = problem["loc"]
    name = ".".join(map(str, path)) or where
    if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"unknown field {name!r}"
    return f"{name}: {problem['msg'].removeprefix('Value error, ')}"


async def _refused(request: Request, error: HTTPException) -> Response:
    headers = error.headers
    if error.status_code == 405:  # FastAPI names only the methods of the path's first route.
        headers = {"Allow": ", ".join(operations_of(request)).upper()}
    return failure(error.status_code, error.detail.lower(), headers)


async def _unexpected(request: Request, error: Exception) -> Response:
    return failure(500, f"internal error: {type(error).__name__}")
