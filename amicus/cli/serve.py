import json
import os
from typing import Any

import click

from amicus import home
from amicus.cli import options
from amicus.cli.output import say
from amicus.cli.running import require_source
from amicus.settings import load_settings


@click.command("serve")
@options.source
@click.option("--host", metavar="ADDRESS", help="Listen on this address.  [default: 127.0.0.1]")
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    help="Listen on this port. 0 picks a free one.  [default: 8471]",
)
@click.option("--socket", metavar="FILE", type=options.PATH, help="Listen on this Unix socket.")
@click.option(
    "--chats/--no-chats", default=None, help="Add the routes that read and write conversations."
)
@click.option(
    "--require-opt-in/--no-require-opt-in",
    default=None,
    help="Treat all who never consented as if they had turned Amicus off, or none of them."
    "  [default: give no profile for such an app's file, and remove nothing from it]",
)
@click.option(
    "--workers",
    metavar="N",
    type=int,
    help="Processes that compute profiles.  [default: by the cores]",
)
@options.together(options.config, options.reset, options.write_back, options.app_waits)
@options.together(options.exclude, options.warehouse, options.rules, options.scripture_db)
@options.together(options.as_of, options.as_json)
def command(as_json: bool, **asked: Any) -> None:
    """Give the profiles, usage and conversations in PATH over HTTP, to callers with the token."""
    from amicus.api import logs, server
    from amicus.api.app import create_app
    from amicus.api.users import Users
    from amicus.api.workers import Workers
    from amicus.warehouse.locating import folder_of
    from amicus.warehouse.recorded import require_kept
    from amicus.web import access

    names_a_port = asked["host"] is not None or asked["port"] is not None
    if asked["socket"] and names_a_port:
        raise click.UsageError("give --socket, or --host and --port, not both")
    require_source(settings := load_settings(**asked))
    require_kept(folder_of(settings), settings)
    workers = Workers(settings.workers)
    app = create_app(Users(settings, workers), access.load_token())
    if settings.socket and not names_a_port:  # A flag wins over the project file's socket.
        listening = server.on_unix_socket(home.expanded(settings.socket))
    else:
        listening = server.on_port(settings.host, settings.port)
    with listening as (listener, url), workers:
        say(json.dumps({"url": url}) if as_json else url)
        is_given = os.environ.get("AMICUS_TOKEN", "").strip()
        token = "AMICUS_TOKEN" if is_given else home.root() / "token"
        say(f"Serving {settings.source}. The token is in {token}. Ctrl-C stops it.", err=True)
        logs.send_to_stderr()
        server.serve(app, listener)
