"""The routes of `amicus serve`. Every answer is JSON, and every failure `{"error": ...}`."""

import logging

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException

from amicus.api.answers import Answers
from amicus.errors import AmicusError, FileError, LockedError, NotAUserDatabaseError, NotFoundError
from amicus.settings import Settings
from amicus.store.documents import to_json
from amicus.web.access import has_token

log = logging.getLogger(__name__)

THREADS = 32  # Far more than the cores, since a thread may be waiting for a lock.
CONNECTIONS = 500


def create_app(settings: Settings, token: str) -> Flask:
    app, answers = Flask(__name__, static_folder=None), Answers(settings)
    app.url_map.merge_slashes = False  # It would redirect an absolute key to a relative one.

    @app.before_request
    def require_token() -> Response | None:
        if request.endpoint == "healthz" or has_token(request, token):
            return None
        remedy = "send the header Authorization: Bearer TOKEN"
        return _error(f"the token is missing or wrong; {remedy}", 401, WWW_Authenticate="Bearer")

    @app.route("/v1/users/<path:key>/profile", methods=["GET", "POST"])
    def profile(key: str) -> Response:
        return _json(answers.profile(key, force=request.method == "POST"))

    @app.get("/v1/users/<path:key>/usage")
    def usage(key: str) -> Response:
        return _json(answers.usage(key))

    @app.get("/healthz")
    def healthz() -> Response:
        return _json({"ok": True}) if not answers.listing.why_unavailable() else _unavailable()

    @app.errorhandler(AmicusError)
    def failed(error: AmicusError) -> Response:
        if answers.listing.why_unavailable():
            return _unavailable()  # A 404 would tell the caller that the person has gone.
        key = (request.view_args or {}).get("key")
        if isinstance(error, NotFoundError | NotAUserDatabaseError):
            return _error(f"no user {key!r}", 404)
        cause = error.cause if isinstance(error, FileError) else str(error)
        if isinstance(error, LockedError):
            return _error(f"{key}: {cause}", 503, Retry_After="1")
        log.error("%s", error)
        return _error(f"{key}: {cause}", 500)

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Response:
        allowed = {name: value for name, value in error.get_headers() if name == "Allow"}
        return _error(error.name.lower(), error.code or 500, **allowed)

    return app


def _unavailable() -> Response:
    return _error("the source cannot be listed", 503)


def _error(message: str, status: int, **headers: str) -> Response:
    response = _json({"error": message}, status)
    response.headers.update({name.replace("_", "-"): value for name, value in headers.items()})
    return response


def _json(value: object, status: int = 200) -> Response:
    # A cache would go on giving the profile of someone who has since opted out.
    headers = {"Cache-Control": "no-store"}
    return Response(f"{to_json(value)}\n", status, headers, mimetype="application/json")
