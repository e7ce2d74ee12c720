"""What every request passes through: the check of its token, its log line and its metrics."""

import hmac
import logging
import time
from http import HTTPMethod

from fastapi import Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from amicus import limits
from amicus.api.failures import failure
from amicus.api.logs import log, log_fault
from amicus.api.metrics import Metrics

# A cache would go on giving the profile of someone who has since opted out.
_NO_STORE = (b"cache-control", b"no-store")


class Gate:
    def __init__(self, app: ASGIApp, token: str, metrics: Metrics) -> None:
        self._app, self._token, self._metrics = app, token.encode(), metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def watched(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], _NO_STORE]
                self._record(scope, message["status"], time.perf_counter() - began)
            await send(message)

        app = self._refusal(scope) if scope["type"] == "http" else None
        try:
            await (app or self._app)(scope, receive, watched)
        except Exception as error:  # The caller has had its 500.
            log_fault(error)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        scheme, _, given = headers.get("Authorization", "").partition(" ")
        is_right = hmac.compare_digest(given.strip().encode(), self._token)
        if not (scope["path"] == "/healthz" or (scheme.lower() == "bearer" and is_right)):
            remedy = "send the header Authorization: Bearer TOKEN"
            challenge = {"WWW-Authenticate": "Bearer"}
            return failure(401, f"the token is missing or wrong; {remedy}", challenge)
        # FastAPI would refuse this one in plain text. It also counts a body of no stated length.
        if int(headers.get("Content-Length", 0)) > limits.REQUEST_BYTES:
            return failure(413, f"the body is over the limit of {limits.REQUEST_BYTES >> 20} MiB")
        return None

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern stands for the path, which holds a key.
        route = scope["route"].path_format if "route" in scope else "-"
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "-"
        self._metrics.count_request(method, route, status, seconds)
        cause = scope.get("state", {}).get("cause")
        level = logging.ERROR if status >= 500 else logging.INFO
        line = f"{method} {route} {status} {seconds * 1000:.1f}ms"
        log.log(level, "%s", f"{line} {cause}" if cause else line)
