"""Every failure leaves as one line of plain text, which the page shows as it is."""

from flask import Flask, Response
from werkzeug.exceptions import HTTPException, InternalServerError

from amicus import errors
from amicus.text import printable

_STATUSES = (
    (errors.ExtensionError, 500),  # Invalid input, but not the caller's.
    (errors.LimitError, 413),
    (errors.InvalidInputError, 400),
    (errors.NotFoundError, 404),
    (errors.ConflictError, 409),
    (errors.LockedError, 503),
)


def install(app: Flask) -> None:
    app.register_error_handler(errors.AmicusError, _expected)
    app.register_error_handler(HTTPException, _refused)
    app.register_error_handler(InternalServerError, _unexpected)


def _expected(error: errors.AmicusError) -> Response:
    status = next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)
    return _line(str(error), status)


def _refused(error: HTTPException) -> Response:
    return _line(error.description or error.name, error.code or 500)


def _unexpected(error: InternalServerError) -> Response:
    # Flask has logged the traceback by now.
    return _line("something unexpected went wrong; the terminal has the details", 500)


def _line(text: str, status: int) -> Response:
    return Response(printable(text), status, mimetype="text/plain")
