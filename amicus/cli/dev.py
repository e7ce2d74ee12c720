import os
import signal
import socket
import sys
from pathlib import Path
from typing import Any

import click

from amicus import demo, home
from amicus.cli import options
from amicus.cli.output import say
from amicus.cli.running import require_source
from amicus.engine import builtin
from amicus.errors import AmicusError, FileError
from amicus.pipelines import instance
from amicus.settings import load_settings

_HOST = "127.0.0.1"


@click.command("dev")
@click.argument("path", required=False, envvar="AMICUS_SOURCE", type=options.PATH)
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(1, 65535),
    default=3000,
    show_default=True,
    help="Where the UI listens, on 127.0.0.1.",
)
@options.scripture_db
@options.rules
@options.require_opt_in
@options.app_waits
@options.exclude
@options.warehouse
@options.write_back
def command(path: Path | None, port: int, **asked: Any) -> None:
    """Start the Dagster UI and daemon on PATH (default: AMICUS_SOURCE, else the demo).

    The daemon keeps PATH up to date: nightly, and whenever a file changes.
    """
    # The daemon has another working folder.
    for name in ("scripture_db", "rules"):
        given = asked[name] or os.environ.get(f"AMICUS_{name.upper()}")
        asked[name] = home.expanded(given).absolute() if given else None
    builtin.load(settings := load_settings(source=path, **asked))
    if path:
        require_source(settings)
    _require_free(port)
    if instance.is_misread(home.dagster()):
        raise FileError(home.dagster(), "Dagster cannot use a path with ? or %; set DAGSTER_HOME")
    from amicus.pipelines.environment import Deployment

    Deployment.from_environment()  # Dagster would bury a wrong variable in its log.

    os.umask(0o077)
    source = path or demo.ensure(home.private_folder(home.demo()))
    folder = instance.prepare()
    values = {name: getattr(settings, name) for name in asked} | {
        "exclude": os.pathsep.join(settings.exclude),
        "source": source.absolute(),
        "home": home.root(),
    }
    environment = os.environ | {
        **{f"AMICUS_{k.upper()}": "" if v is None else str(v) for k, v in values.items()},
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
