"""Measures the peak memory of each file source and load at two sizes, and prints a Markdown table.

It starts private S3, SFTP and FTPS servers, which tests/servers/install installs. Rows that do not come back as they
were written end it with status 1. A missed target is only shown in the table.
"""

import argparse
import filecmp
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import orders
from measure import SCRATCH, Cost, WrongResultError, time_process
from table import MOST_MEMORY_GROWTH, build

FORMATS = ["csv", "tsv", "json", "jsonl", "csv.gz", "parquet"]
REMOTE_FORMATS = ["csv", "parquet"]

Settings = dict[str, object]


@dataclass(frozen=True)
class Place:
    name: str
    connection: Settings | None


def copy(rowcrew: Path, folder: Path, place: Place, source: Settings, load: Settings) -> Cost:
    nodes = {"rows": {"type": "source", **source}, "out": {"type": "load", "from": "rows", **load}}
    connections = {"far": place.connection} if place.connection else {}
    (folder / "pipeline.yaml").write_text(json.dumps({"connections": connections, "nodes": nodes}))
    return time_process([str(rowcrew), "run", "pipeline.yaml"], folder)


def there_and_back(rowcrew: Path, folder: Path, place: Place, extension: str, rows: int) -> dict[str, Cost]:
    there: Settings = {"path": f"kept.{extension}", **({"connection": "far"} if place.connection else {})}
    load = copy(rowcrew, folder, place, {"path": f"{rows}.csv"}, there)
    source = copy(rowcrew, folder, place, there, {"path": "back.csv"})
    if not filecmp.cmp(folder / f"{rows}.csv", folder / "back.csv", shallow=False):
        raise WrongResultError(f"{rows:,} rows came back changed from {extension} on {place.name}")
    return {"load": load, "source": source}


@contextmanager
def servers(program: Path) -> Iterator[list[Place]]:
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        line = keeper.stdout.readline() if keeper.stdout else b""
        if not line:
            raise WrongResultError("the file servers did not start")
        yield [Place(name, connection) for name, connection in json.loads(line).items()]


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run files", description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the rows, as in 0.1")
    parser.add_argument("--binary", type=Path, metavar="PATH", help="use this rowcrew, and build none")
    parser.add_argument("--servers", type=Path, metavar="PATH", help="use this file_servers, and build none")
    options = parser.parse_args()
    rowcrew = (options.binary or build("--bin", "rowcrew")).resolve()
    few = max(round(1_000_000 * options.scale), 1)
    sizes = (few, 10 * few)

    print(f"| Job | {sizes[0]:,} rows | {sizes[1]:,} rows | Growth | At most {MOST_MEMORY_GROWTH} times |")
    print("| --- | --- | --- | --- | --- |")
    SCRATCH.mkdir(parents=True, exist_ok=True)
    keeper = (options.servers or build("--example", "file_servers")).resolve()
    with servers(keeper) as remote, tempfile.TemporaryDirectory(dir=SCRATCH) as scratch:
        for rows in sizes:
            with Path(scratch, f"{rows}.csv").open("w") as file:
                file.writelines(orders.input_lines(rows))
        for place in [Place("a disk", None), *remote]:
            for extension in REMOTE_FORMATS if place.connection else FORMATS:
                small, large = (there_and_back(rowcrew, Path(scratch), place, extension, rows) for rows in sizes)
                for node in small:
                    cells = [f"{cost[node].peak_mib:.0f} MiB, {cost[node].seconds:.1f} s" for cost in (small, large)]
                    growth = large[node].peak_mib / small[node].peak_mib
                    verdict = [f"{growth:.2f} times", "yes" if growth <= MOST_MEMORY_GROWTH else "**no**"]
                    print("|", " | ".join([f"{extension} {node}, on {place.name}", *cells, *verdict]), "|", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (WrongResultError, OSError) as error:
        sys.exit(f"bench: {error}")
