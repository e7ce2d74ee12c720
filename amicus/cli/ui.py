import signal
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from pathlib import Path

import click

import amicus
from amicus import catalog
from amicus.cli import options
from amicus.cli.output import say
from amicus.settings import load_settings

_LOCK_WAIT_SECONDS = 3.0  # Someone is watching, and can try again.


@click.command("ui")
@options.db
@options.port(8470)
@options.as_of
@options.scripture_db
@options.rules
@options.require_opt_in
def command(
    path: Path,
    port: int,
    as_of: datetime | None,
    scripture_db: Path | None,
    rules: Path | None,
    require_opt_in: bool,
) -> None:
    """Open a local page with the conversations, profile and usage in DB."""
    from amicus.web import access, server
    from amicus.web.app import create_app
    from amicus.web.site import Site

    if not path.exists() or (path.is_file() and not path.stat().st_size):
        cause = "the file is empty" if path.exists() else "no such file"
        raise amicus.FileError(path, f"{cause}; `amicus init` makes a new database")
    with (
        amicus.open(
            path,
            scripture_db=scripture_db,
            timeout=_LOCK_WAIT_SECONDS,
            rules=rules,
            require_opt_in=require_opt_in,
        ) as db,
        server.listen(port) as listener,
    ):
        site = Site(
            db,
            path,
            catalog.load(scripture_db),
            as_of,
            load_settings(require_opt_in=require_opt_in).require_opt_in,
        )
        fleet_token = access.load_token()
        url = f"{server.address(listener)}?token={access.page_token(fleet_token, site.key)}"
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # Closes the file, as Ctrl-C does.
        say(f"Showing {path} at {url} (Ctrl-C stops it)")
        with _browser_at(url) if sys.stdin.isatty() and sys.stdout.isatty() else nullcontext():
            server.serve(create_app(site, fleet_token), listener)


@contextmanager
def _browser_at(url: str) -> Iterator[None]:
    """Opens a private file that leads to `url`: any account can read a browser's command line."""
    with tempfile.NamedTemporaryFile("w", prefix="amicus-", suffix=".html") as file:
        print(f'<meta http-equiv="refresh" content="0; url={url}">', file=file, flush=True)
        # Some browsers do not return until they are closed.
        link = Path(file.name).as_uri()
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        yield
