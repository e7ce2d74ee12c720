import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import click

from amicus.cli import options
from amicus.cli.output import say
from amicus.errors import FileError
from amicus.settings import load_settings

_LOCK_WAIT_SECONDS = 3.0  # Someone is watching, and can try again.


@click.command("ui")
@options.one_file
@options.port(8470)
@options.as_of
@options.scripture_db
@options.rules
@options.require_opt_in
def command(path: Path, port: int, **given: Any) -> None:
    """Open a local page with the conversations, profile and usage in DB."""
    from amicus.web import access, server
    from amicus.web.app import create_app
    from amicus.web.site import opened_site

    settings = load_settings(**given)
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        cause = "the file is empty" if path.exists() else "no such file"
        raise FileError(path, f"{cause}; `amicus init` makes a new database")
    with opened_site(path, settings, _LOCK_WAIT_SECONDS) as site, server.listen(port) as listener:
        fleet_token = access.load_token()
        url = f"{server.address(listener)}?token={access.page_token(fleet_token, site.key)}"
        app, on_terminal = create_app(site, fleet_token), sys.stdin.isatty() and sys.stdout.isatty()
        with suppress(KeyboardInterrupt):  # It is how the command ends, even before any request.
            say(f"Showing {path} at {url} (Ctrl-C stops it)")
            with _browser_at(url) if on_terminal else nullcontext():
                server.serve(app, listener)


@contextmanager
def _browser_at(url: str) -> Iterator[None]:
    """Opens a private file that leads to `url`: any account can read a browser's command line."""
    with tempfile.NamedTemporaryFile("w", prefix="amicus-", suffix=".html") as file:
        print(f'<meta http-equiv="refresh" content="0; url={url}">', file=file, flush=True)
        # Some browsers do not return until they are closed.
        link = Path(file.name).as_uri()
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        yield
