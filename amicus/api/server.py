"""Listening on a port or a Unix socket, and stopping cleanly."""

import errno
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from amicus.errors import AmicusError, FileError

_STOP_SECONDS = 25  # For requests in flight. Kubernetes kills after 30.
_IDLE_SECONDS = 75  # Longer than a proxy keeps an idle connection, or it might use a closed one.


@contextmanager
def on_port(host: str, port: int) -> Iterator[tuple[socket.socket, str]]:
    """Give the listening socket and its URL."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        remedy = "choose another with --host or --port"
        raise AmicusError(
            f"cannot listen on {host} port {port}: {_cause(error)}; {remedy}"
        ) from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it.
        name = f"[{host}]" if ":" in host else host
        yield listener, f"http://{name}:{listener.getsockname()[1]}/"


@contextmanager
def on_unix_socket(path: Path) -> Iterator[tuple[socket.socket, str]]:
    """Give the listening socket and its URL. Its file goes when the server stops."""
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            if _is_abandoned(path):
                path.unlink()
            listener.bind(str(path))
            listener.listen()
        except OSError as error:
            raise FileError(path, f"cannot listen here: {_cause(error)}") from error
        try:
            yield listener, f"unix:{path}"
        finally:
            path.unlink(missing_ok=True)


def serve(app: ASGIApp, listener: socket.socket) -> None:
    """Return on SIGTERM or Ctrl-C, once the requests in flight are answered."""
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,  # Its lines hold the path, and so the key.
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_STOP_SECONDS,
    )
    with suppress(KeyboardInterrupt):  # uvicorn raises the signal again when it has stopped.
        uvicorn.Server(config).run([listener])


def _is_abandoned(path: Path) -> bool:
    """Whether it is the socket of a server that was killed."""
    with socket.socket(socket.AF_UNIX) as probe:
        return path.is_socket() and probe.connect_ex(str(path)) == errno.ECONNREFUSED


def _cause(error: OSError) -> str:
    if error.errno == errno.EADDRINUSE:
        return "it is in use"
    return str(error.strerror or error).partition(" (while")[0].lower()
