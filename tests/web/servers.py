"""Three ways to reach the page: Flask's test client, one shared server, and the real command."""

import json
import re
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import amicus
from amicus.settings import load_settings
from amicus.web import access, server
from amicus.web.app import create_app
from amicus.web.site import Site, current

AS_OF = "2026-03-20T12:00:00Z"
TOKEN = "token-of-the-tests"


def application(db, path, as_of=AS_OF):
    return create_app(Site(db, path, load_settings(as_of=as_of)), TOKEN)


def page_token(app):
    with app.app_context():
        return access.page_token(TOKEN, current().key)


def client_of(db, path, as_of=AS_OF):
    """Calls the routes in this process, as the page would."""
    client = application(db, path, as_of).test_client()
    client.environ_base.update(HTTP_ORIGIN="http://localhost", HTTP_AUTHORIZATION=f"Bearer {TOKEN}")
    return client


@contextmanager
def _python(*arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-m", *arguments], cwd=root, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


@dataclass
class Command:
    """A running `amicus ui`."""

    process: subprocess.Popen
    url: str
    port: int
    token: str

    @classmethod
    @contextmanager
    def started(cls, path, port=0, *options):
        with _python("amicus", "ui", path, "--port", str(port), "--as-of", AS_OF, *options) as ui:
            found = re.search(r"http://127\.0\.0\.1:(\d+)/\?token=(\S+)", ui.stdout.readline())
            assert found, "the command printed no address"
            yield cls(ui, found[0], int(found[1]), found[2])

    def get(self, address, token):
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            connection.request("GET", address, headers=headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def stop(self):
        self.process.terminate()
        return self.process.wait()


@dataclass
class SharedServer:
    """One process that shows each test's file in turn, so that the engines are loaded once."""

    process: subprocess.Popen

    @classmethod
    @contextmanager
    def started(cls):
        with _python("tests.web.servers") as process:
            yield cls(process)

    @contextmanager
    def showing(self, path, as_of):
        try:
            yield self._ask(json.dumps([str(path), as_of]))
        finally:
            self._ask("close")

    def _ask(self, line):
        print(line, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline().strip()
        assert answer, "the shared server has ended"
        return answer


def _show_each_file_named_on_stdin():
    def latest_app(environ, start_response):
        return app(environ, start_response)

    listener = server.listen(0)
    threading.Thread(target=server.serve, args=(latest_app, listener), daemon=True).start()
    for line in sys.stdin:
        path, as_of = json.loads(line)
        with amicus.open(path, timeout=0.5) as db:
            app = application(db, Path(path), as_of)
            input(f"{server.address(listener)}?token={page_token(app)}\n")
        print("closed", flush=True)


if __name__ == "__main__":
    _show_each_file_named_on_stdin()
