"""The routes that are about the server, and no one person."""

from typing import Any, cast

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from amicus.api import models
from amicus.api.failures import documented
from amicus.api.routes.common import AllUsers, StrictRoute

router = APIRouter(tags=["service"], responses=documented(413, 422), route_class=StrictRoute)

_TEXT = {"content": {"text/plain": {"schema": {"type": "string"}}}}


@router.get("/healthz", responses=documented(500, 503), openapi_extra={"security": []})
async def get_health(users: AllUsers) -> models.Health:
    """Say whether the source can be served. It needs no token."""
    await users.require_available()
    return models.Health(ok=True)


@router.get("/metrics", response_class=Response, responses=documented(401) | {200: _TEXT})
def get_metrics(users: AllUsers) -> Response:
    """Give the server's metrics, and those of the last run, as Prometheus text."""
    return Response(generate_latest(users.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/openapi.json", responses=documented(401))
async def get_openapi(request: Request) -> dict[str, Any]:
    """Give this document."""
    return cast(dict[str, Any], request.app.openapi())
