"""Times a `cache` node whose keys all hit, from a file to a file, in SQLite and in a private Redis."""

import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, zip_longest
from pathlib import Path
from statistics import median

from measure import SCRATCH, WrongResultError, time_process

CACHE = {"type": "cache", "namespace": "scores", "key": "CACHE_KEY('score', id)", "value_column": "score"}
SOURCE = {"type": "source", "path": "ids.csv"}
PIPELINES = {
    "fill.yaml": {
        "ids": SOURCE,
        "scored": {"type": "transform", "from": "ids", "columns": {"score": "id * 2"}},
        "store": {**CACHE, "from": "scored", "mode": "write"},
    },
    "read.yaml": {
        "ids": SOURCE,
        "known": {**CACHE, "from": "ids"},
        "out": {"type": "load", "from": "known.hit", "path": "out.csv"},
    },
}


def rates(rows: int, rowcrew: Path, runs: int) -> dict[str, float]:
    """Rows a second, by store."""
    SCRATCH.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SCRATCH) as scratch, private_redis(Path(scratch)) as url:
        folder = Path(scratch)
        with (folder / "ids.csv").open("w") as file:
            file.writelines(chain(["id\n"], (f"{number}\n" for number in ids(rows))))
        for name, nodes in PIPELINES.items():
            (folder / name).write_text(json.dumps({"nodes": nodes}))
        commands = {"SQLite": [str(rowcrew), "run"], "Redis": [str(rowcrew), "run", "--cache-url", url]}
        return {store: rows / warm_seconds(command, rows, runs, folder) for store, command in commands.items()}


def ids(rows: int) -> Iterator[int]:
    """Distinct and scattered, so that neighbouring rows do not share a page of the store."""
    return (row * 2_654_435_761 % 2**32 for row in range(rows))


def warm_seconds(command: list[str], rows: int, runs: int, folder: Path) -> float:
    time_process([*command, "fill.yaml"], folder)
    seconds = []
    for _ in range(runs):
        seconds.append(time_process([*command, "read.yaml"], folder).seconds)
        expected = chain(["id,score\n"], (f"{number},{number * 2}\n" for number in ids(rows)))
        with (folder / "out.csv").open() as output:
            if any(found != line for found, line in zip_longest(output, expected)):
                raise WrongResultError("the warm cache did not give every row its own value")
    return median(seconds)


@contextmanager
def private_redis(folder: Path) -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            while not listens(port):
                if server.poll() is not None:
                    raise WrongResultError("Redis did not start")
                time.sleep(0.02)
            yield f"redis://127.0.0.1:{port}"
        finally:
            server.terminate()


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
