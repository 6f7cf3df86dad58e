"""Times `each_item` Code that adds a field, from a file to a file."""

import json
import tempfile
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from measure import SCRATCH, Cost, WrongResultError, time_process

CODE = "return { ...$json, bulk: $json.units >= 5 };"
NODES = {
    "orders": {"type": "source", "path": "orders.csv"},
    "marked": {"type": "code", "from": "orders", "mode": "each_item", "code": CODE},
    "out": {"type": "load", "from": "marked", "path": "out.csv"},
}


def cost(rows: int, rowcrew: Path, runs: int) -> Cost:
    SCRATCH.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SCRATCH) as scratch:
        folder = Path(scratch)
        (folder / "job.yaml").write_text(json.dumps({"nodes": NODES}))
        with (folder / "orders.csv").open("w") as file:
            file.writelines(lines(rows, marked=False))
        costs = []
        for _ in range(runs):
            costs.append(time_process([str(rowcrew), "run", "job.yaml"], folder))
            with (folder / "out.csv").open() as output:
                if any(found != line for found, line in zip_longest(output, lines(rows, marked=True))):
                    raise WrongResultError("the code did not give every row its own values")
        return Cost.median(costs)


def lines(rows: int, *, marked: bool) -> Iterator[str]:
    yield "id,customer,day,price,units" + (",bulk\n" if marked else "\n")
    for row in range(rows):
        units = row % 9
        order = f"{row},customer {row % 1000},2024-01-{row % 28 + 1:02},{row % 500}.{row % 100:02},{units}"
        yield order + (f",{json.dumps(units >= 5)}\n" if marked else "\n")
