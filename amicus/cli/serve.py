import json
import os
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from amicus import home
from amicus.cli import options
from amicus.cli.output import say
from amicus.cli.running import require_source
from amicus.settings import load_settings


@click.command("serve")
@click.argument("path", type=options.PATH)
@options.port(8471)
@options.together(options.write_back, options.app_waits, options.exclude, options.warehouse)
@options.together(options.rules, options.require_opt_in, options.scripture_db)
@options.together(options.as_of, options.as_json)
def command(path: Path, port: int, as_json: bool, **asked: Any) -> None:
    """Give the profiles and usage in PATH as JSON over HTTP, to callers that have the token."""
    from amicus.api import app as api
    from amicus.web import access, server

    require_source(settings := load_settings(source=path, **asked))
    with server.listen(port) as listener:
        app, url = api.create_app(settings, access.load_token()), server.address(listener)
        import_module("amicus.store.on_demand")  # Or the first request would wait for the engines.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        say(json.dumps({"url": url}) if as_json else url)
        is_given = os.environ.get("AMICUS_TOKEN", "").strip()
        token = "AMICUS_TOKEN" if is_given else home.root() / "token"
        say(f"Serving {path}. The token is in {token}. Ctrl-C stops it.", err=True)
        server.serve(app, listener, threads=api.THREADS, connection_limit=api.CONNECTIONS)
