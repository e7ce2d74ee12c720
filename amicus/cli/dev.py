import os
import signal
import socket
import sys
from pathlib import Path

import click

from amicus import catalog, demo, home
from amicus.cli import options
from amicus.cli.output import say
from amicus.errors import AmicusError
from amicus.fleet.scan import require_source
from amicus.pipelines import instance
from amicus.profile import rules_file
from amicus.userfile.consent import opt_in_is_required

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
def command(
    path: Path | None,
    port: int,
    scripture_db: Path | None,
    rules: Path | None,
    require_opt_in: bool,
) -> None:
    """Start the Dagster UI and daemon on PATH (default: AMICUS_SOURCE, else the demo).

    The daemon keeps PATH up to date: nightly, and whenever a file changes.
    """
    scripture_db = scripture_db or _from_environment("AMICUS_SCRIPTURE_DB")
    rules = rules or _from_environment("AMICUS_RULES")
    catalog.load(scripture_db)
    rules_file.load(rules)
    if path:
        require_source(path)
    _require_free(port)
    from amicus.pipelines.environment import Deployment, from_environment

    from_environment(Deployment)  # Dagster would bury a wrong one in its log.

    os.umask(0o077)
    source = path or demo.ensure(home.private_folder(home.demo()))
    folder = instance.prepare()
    environment = os.environ | {
        "AMICUS_HOME": str(home.root()),
        "AMICUS_SOURCE": str(source.absolute()),
        "AMICUS_SCRIPTURE_DB": str(scripture_db.absolute()) if scripture_db else "",
        "AMICUS_RULES": str(rules.absolute()) if rules else "",
        "AMICUS_REQUIRE_OPT_IN": str(opt_in_is_required(require_opt_in)),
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


def _from_environment(name: str) -> Path | None:
    return Path(value).expanduser() if (value := os.environ.get(name)) else None


def _require_free(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise AmicusError(f"cannot listen on port {port}: {cause}; choose another --port") from None
