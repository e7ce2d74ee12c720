"""Keeps other accounts and other web sites away from a server that all of them can address."""

import hmac

from flask import Flask, Response, abort, request, url_for

from amicus import limits
from amicus.web import access
from amicus.web.site import current

_HOSTS = ("127.0.0.1", "localhost")

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
)

_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cache-Control": "no-store",  # Or deleted text would live on in the browser's cache.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


def install(app: Flask, fleet_token: str) -> None:
    app.config["MAX_CONTENT_LENGTH"] = limits.REQUEST_BYTES
    app.before_request(_require_own_host)
    app.before_request(lambda: _require_token(fleet_token))
    app.before_request(_require_own_page)
    app.before_request(_require_own_file)
    app.after_request(_add_headers)


def _require_own_host() -> None:
    """A site can point its own name at 127.0.0.1, and would then be of the same origin."""
    name, _, port = request.headers.get("Host", "").lower().partition(":")
    if name not in _HOSTS or (port and not port.isdecimal()):
        abort(403, f"this page answers only at {' and '.join(_HOSTS)}")


def _require_token(fleet_token: str) -> Response | None:
    page_token = access.page_token(fleet_token, current().key)
    # The scripts and styles are the same for everyone, and a browser sends no token for them.
    if request.endpoint == "static" or _has_token(page_token):
        return None
    if _has_token(fleet_token):
        if request.endpoint == "page" and "token" in request.args:
            # The scripts take their token from the address, and must not hold the fleet's.
            return Response(status=303, headers={"Location": url_for("page", token=page_token)})
        return None
    remedy = "the token is missing or wrong; open the whole address that amicus ui printed"
    return Response(remedy, 401, {"WWW-Authenticate": "Bearer"}, mimetype="text/plain")


def _has_token(token: str) -> bool:
    """Whether the request carries it, as `Authorization: Bearer TOKEN` or as `?token=TOKEN`."""
    scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
    given = bearer.strip() if scheme.lower() == "bearer" else request.args.get("token", "")
    return hmac.compare_digest(given.encode(), token.encode())


def _require_own_page() -> None:
    if request.method not in ("GET", "HEAD"):
        if request.origin != f"http://{request.host}":
            abort(403, "changes are accepted only from the page itself")
    elif request.path != "/" and request.headers.get("Sec-Fetch-Site", "").endswith("-site"):
        # Another site could not read the answer, but could time a search.
        abort(403, "another site may only link to the page")


def _require_own_file() -> None:
    """A tab can outlive its server, and the next one on that port may hold another file."""
    if request.headers.get("Amicus-File", current().key) != current().key:
        abort(409, "this address now shows another file; reload the page")


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response
