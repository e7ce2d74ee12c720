import os
import signal
import socket
import sys
from typing import Any

import click

from amicus import demo, home
from amicus.cli import options
from amicus.cli.output import say
from amicus.cli.running import require_source
from amicus.engine import builtin
from amicus.errors import AmicusError, FileError
from amicus.pipelines import instance
from amicus.settings import as_variables, load_settings

_HOST = "127.0.0.1"


@click.command("dev")
@options.source
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(1, 65535),
    default=3000,
    show_default=True,
    help="Where the UI listens, on 127.0.0.1.",
)
@options.config
@options.scripture_db
@options.rules
@options.require_opt_in
@options.app_waits
@options.exclude
@options.warehouse
@options.write_back
def command(port: int, **given: Any) -> None:
    """Start the Dagster UI and daemon on PATH (default: the `source` setting, else the demo).

    The daemon keeps PATH up to date: nightly, and whenever a file changes.
    """
    builtin.load(settings := load_settings(**given))
    if settings.source:
        require_source(settings)
    _require_free(port)
    if instance.is_misread(home.dagster()):
        raise FileError(home.dagster(), "Dagster cannot use a path with ? or %; set DAGSTER_HOME")
    from amicus.pipelines.mount import require_cron

    require_cron(settings)  # Dagster would bury a wrong one in its log.

    os.umask(0o077)
    source = settings.source or demo.ensure(home.private_folder(home.demo()))
    folder = instance.prepare()
    environment = os.environ | {
        **as_variables(settings),
        "AMICUS_HOME": str(home.root()),
        "DAGSTER_HOME": str(folder),
        "DAGSTER_DISABLE_TELEMETRY": "1",
        "DAGSTER_DG_UPDATE_CHECK_ENABLED": "0",
    }
    say(f"Dagster is starting at http://{_HOST}:{port}, on {source}. Ctrl-C stops it.")
    sys.stdout.flush()
    # Dagster imports from its working folder first, so that must not be just any folder.
    os.chdir(folder)
    dg = [sys.executable, "-c", "from dagster_dg_cli.cli import main; main()"]
    dev = ["dev", "-m", "amicus.pipelines.definitions", "--host", _HOST, "--port", str(port)]
    # `amicus dev &` starts with SIGINT ignored, and Dagster would then ignore SIGTERM as well.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execve(sys.executable, [*dg, *dev], environment)


def _require_free(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise AmicusError(f"cannot listen on port {port}: {cause}; choose another --port") from None
