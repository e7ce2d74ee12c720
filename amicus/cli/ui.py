import signal
import sys
import threading
import webbrowser
from datetime import datetime
from pathlib import Path

import click

import amicus
from amicus import catalog
from amicus.cli import options
from amicus.cli.output import say
from amicus.userfile.consent import opt_in_is_required

_LOCK_WAIT_SECONDS = 3.0  # Someone is watching, and can try again.


@click.command("ui")
@options.db
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    default=8470,
    show_default=True,
    help="Listen on this port of 127.0.0.1. 0 picks a free one.",
)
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
    from amicus.web import server
    from amicus.web.app import create_app
    from amicus.web.site import Site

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
        app = create_app(
            Site(db, path, catalog.load(scripture_db), as_of, opt_in_is_required(require_opt_in))
        )
        url = f"http://{server.HOST}:{listener.getsockname()[1]}/"
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # Closes the file, as Ctrl-C does.
        say(f"Showing {path} at {url} (Ctrl-C stops it)")
        if sys.stdin.isatty() and sys.stdout.isatty():
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        server.serve(app, listener)
