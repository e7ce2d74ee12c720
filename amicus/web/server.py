"""Serving the page on loopback."""

import errno
import logging
import os
import socket
from wsgiref.types import WSGIApplication

from waitress.server import create_server

from amicus import AmicusError, limits

HOST = "127.0.0.1"


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        taken = error.errno == errno.EADDRINUSE
        cause = "it is in use" if taken else os.strerror(error.errno or 0).lower()
        raise AmicusError(
            f"cannot listen on port {port}: {cause}; choose another with --port"
        ) from error


def address(listener: socket.socket) -> str:
    return f"http://{HOST}:{listener.getsockname()[1]}/"


def serve(app: WSGIApplication, listener: socket.socket) -> None:
    """Returns on Ctrl-C."""
    # A browser asks for all the scripts at once, and a short queue is no cause for a warning.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    create_server(
        app,
        sockets=[listener],
        max_request_body_size=limits.REQUEST_BYTES,
        # Past these, waitress would put people's text in a temporary file.
        inbuf_overflow=limits.REQUEST_BYTES,
        outbuf_overflow=2**40,
    ).run()
