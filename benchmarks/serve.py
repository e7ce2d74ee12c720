"""`amicus serve` under 16 callers: `python -m benchmarks.serve [--beside COMMIT] [--users N]`.

Each round asks for every person's profile. The callers are coroutines on open connections, so
that they leave the cores to the server. With `--beside`, that commit's server takes its turn in
each round, on a copy of the same files.
"""

import argparse
import asyncio
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil

from amicus import demo

CALLERS = 16
AS_OF = datetime(2026, 12, 20, 12, tzinfo=UTC)
_ROOT = Path(__file__).parents[1]
_TOKEN = "token-of-the-benchmark"


class Round(NamedTuple):
    label: str
    is_hit: bool
    asks: int = 1  # For each person.
    is_touched: bool = False  # Each file, before the round.


ROUNDS = [
    Round("Miss", is_hit=False),
    Round("Hit", is_hit=True, asks=5),
    Round("Hit in a file that has changed, and must be opened", is_hit=True, is_touched=True),
]


class Server(NamedTuple):
    port: int
    process: psutil.Process

    def processor_seconds(self) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in (self.process, *self.process.children()))


class Figures(NamedTuple):
    rate: float  # Answers a second.
    wait_ms: float  # The median.
    processor_ms: float  # Of the server and its workers, for each answer.

    def __str__(self) -> str:
        return f"{self.rate:,.1f}, {self.wait_ms:,.0f} ms, {self.processor_ms:.1f} ms"


@contextmanager
def serving(code: Path, source: Path) -> Iterator[Server]:
    """Run the `amicus serve` in `code`. It gives everyone's profile, consenting or not."""
    command = [sys.executable, "-m", "amicus", "serve", source, "--port=0", f"--as-of={AS_OF}"]
    env = os.environ | {"PYTHONPATH": str(code), "PYTHONDONTWRITEBYTECODE": ""}
    env |= {"AMICUS_HOME": f"{source}-home", "AMICUS_TOKEN": _TOKEN, "AMICUS_REQUIRE_OPT_IN": "0"}
    log = Path(f"{source}.log")
    with (
        log.open("w") as stderr,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, env=env, cwd=code) as run,
    ):
        try:
            assert run.stdout
            port = urlsplit(run.stdout.readline().decode().strip()).port
            assert port, log.read_text()
            yield Server(port, psutil.Process(run.pid))
        finally:
            run.terminate()


async def ask_for(keys: Iterator[str], port: int, is_hit: bool) -> list[float]:
    """Be one caller until no key is left, and return each wait."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    headers, waits = f"Host: localhost\r\nAuthorization: Bearer {_TOKEN}\r\n", []
    for key in keys:
        began = time.perf_counter()
        writer.write(f"GET /v1/users/{key}/profile HTTP/1.1\r\n{headers}\r\n".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        (length,) = re.findall(rb"content-length: (\d+)", head.lower())
        profile = json.loads(await reader.readexactly(int(length)))
        waits.append(time.perf_counter() - began)
        assert profile.get("prose") and profile["cache_hit"] == is_hit, profile
    writer.close()
    return waits


async def measure(server: Server, keys: Sequence[str], is_hit: bool) -> Figures:
    used, began, left = server.processor_seconds(), time.perf_counter(), iter(keys)
    callers = await asyncio.gather(*(ask_for(left, server.port, is_hit) for _ in range(CALLERS)))
    seconds = time.perf_counter() - began
    await asyncio.sleep(0.5)  # What a server does after its answers counts as its processor time.
    return Figures(
        len(keys) / seconds,
        statistics.median(wait for waits in callers for wait in waits) * 1000,
        (server.processor_seconds() - used) / len(keys) * 1000,
    )


def unpacked(commit: str, folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=_ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=400)
    parser.add_argument("--beside", metavar="COMMIT", help="an earlier commit to compare with")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        people = Path(scratch, "people")
        keys = [path.name for path in demo.generate(people, CALLERS + asked.users, as_of=AS_OF)]
        codes = {"This code": _ROOT}
        if asked.beside:
            codes[asked.beside] = unpacked(asked.beside, Path(scratch, "code"))
        servers = []
        for number, code in enumerate(codes.values()):
            source = shutil.copytree(people, Path(scratch, f"source-{number}"))
            servers.append(running.enter_context(serving(code, source)))
            asyncio.run(measure(servers[-1], keys[:CALLERS], is_hit=False))  # To warm it up.

        columns = [*codes, "Ratio"] if asked.beside else list(codes)
        print("Answers a second, the median wait, and the server's processor time for one.\n")
        print(f"| {CALLERS} callers | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
        for label, is_hit, asks, is_touched in ROUNDS:
            for path in Path(scratch).glob("source-*/*.db") if is_touched else ():
                path.touch()
            wanted = keys[CALLERS:] * asks
            ours, *others = (asyncio.run(measure(s, wanted, is_hit)) for s in servers)
            cells = [ours, *others, *(f"{ours.rate / other.rate:.1f}x" for other in others)]
            print(f"| {label} | {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
