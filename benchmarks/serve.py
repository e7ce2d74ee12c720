"""`amicus serve` beside `amicus profile show`: `python -m benchmarks.serve [--users N]`.

Both have 16 callers at once, and each call is for another person. The first round finds no stored
profile, so it is all misses; the second is all hits. The callers share the cores with the server.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from amicus import demo
from benchmarks.fleet import START

CLIENTS = 16
_TOKEN = "token-of-the-benchmark"
_AMICUS = [sys.executable, "-m", "amicus"]


@contextmanager
def serving(*args: object) -> Iterator[str]:
    """Run `amicus serve` on a free port, and give its host and port."""
    command = [*_AMICUS, "serve", *map(str, args), "--port", "0"]
    env = os.environ | {"AMICUS_TOKEN": _TOKEN}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            assert process.stdout
            address = urlsplit(process.stdout.readline().strip()).netloc
            assert address, "the command printed no address"
            yield address
        finally:
            process.terminate()


def ask(address: str, key: str) -> tuple[int, Any]:
    with closing(HTTPConnection(address, timeout=120)) as connection:
        headers = {"Authorization": f"Bearer {_TOKEN}"}
        connection.request("GET", f"/v1/users/{key}/profile", headers=headers)
        response = connection.getresponse()
        return response.status, json.load(response)


def show(folder: Path, key: str) -> Any:
    command = [*_AMICUS, "profile", "show", str(folder / key), "--json", "--as-of", str(START)]
    return json.loads(subprocess.check_output(command))


def measure(get: Callable[[str], Any], keys: Sequence[str], *, is_hit: bool) -> tuple[float, float]:
    """Return the answers a second, and the median wait in milliseconds."""

    def timed(key: str) -> float:
        started = time.perf_counter()
        assert get(key)["cache_hit"] == is_hit
        return time.perf_counter() - started

    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as clients:
        waits = list(clients.map(timed, keys))
    return len(keys) / (time.perf_counter() - started), statistics.median(waits) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=400, help="to ask the server for")
    parser.add_argument("--commands", type=int, default=32, help="to run the command for")
    asked = parser.parse_args()
    print(f"| {CLIENTS} callers | `serve` | `profile show` | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"AMICUS_HOME": f"{scratch}/home", "PYTHONDONTWRITEBYTECODE": ""}
        served, shown = Path(scratch, "served"), Path(scratch, "shown")
        keys = [path.name for path in demo.generate(served, asked.users, as_of=START)]
        shutil.copytree(served, shown)
        with serving(served, "--as-of", START) as address:
            for label, is_hit in (("Miss", False), ("Hit", True)):
                ours = measure(lambda key: ask(address, key)[1], keys, is_hit=is_hit)
                other = measure(partial(show, shown), keys[: asked.commands], is_hit=is_hit)
                cells = (f"{rate:,.1f} a second, {wait:,.0f} ms" for rate, wait in (ours, other))
                print(f"| {label} | {' | '.join(cells)} | {ours[0] / other[0]:.0f}x |")


if __name__ == "__main__":
    main()
