"""Measures Loops of Node Calls beside the plain lookup, embedded and on a cluster, and prints a Markdown table.

A wrong value or a repeated call ends it with status 1. A missed target is only shown in the table.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from statistics import median

import orders
from cluster import cluster, get, services
from measure import CONCURRENCY, SCRATCH, Cost, WrongResultError, stand_in_api, time_process
from table import MOST_MEMORY_GROWTH, build

KEYS = 300
WORKERS = 8
ROWS_A_WORKER = 4_000


@dataclass(frozen=True)
class Job:
    rows: int
    is_plain: bool = False
    # With a cache: how many distinct keys the rows have.
    keys: int | None = None
    # The rows are the elements of one row's list.
    is_one_list: bool = False
    latency_ms: int = 0
    workers: int = 0
    memory_limit: str = "512MiB"

    def customers(self) -> Iterator[int]:
        return (row % (self.keys or self.rows) for row in range(self.rows))

    def write(self, folder: Path, url: str) -> None:
        source = folder / ("orders.jsonl" if self.is_one_list else "orders.csv")
        with source.open("w") as file:
            if self.is_one_list:
                json.dump({"list": [{"id": row, "customer": it} for row, it in enumerate(self.customers())]}, file)
            else:
                file.write("id,customer\n")
                file.writelines(f"{row},{it}\n" for row, it in enumerate(self.customers()))
        lookup = {"type": "api_lookup", "connection": "api", "path": "score/${customer}", "concurrency": CONCURRENCY}
        call = {"type": "node_call", "from": "item", "target": "score", "bindings": {"customer": "{{item.customer}}"}}
        cache = {"cache": {"key": "{{item.customer}}", "merge": True}} if self.keys else {}
        over = {"over": "list"} if self.is_one_list else {}
        loop = {"score": lookup, "each": {"type": "loop", "from": "orders", "body": {"call": call | cache}} | over}
        nodes = {
            "orders": {"type": "source", "path": source.name},
            **({"each": lookup | {"from": "orders"}} if self.is_plain else loop),
            "scored": {"type": "load", "from": "each", "path": "scored.csv"},
        }
        pipeline = {"connections": {"api": {"type": "http", "base_url": url}}, "nodes": nodes}
        (folder / "pipeline.yaml").write_text(json.dumps(pipeline))

    def lines(self) -> Iterator[str]:
        yield "id,customer,score,band\n"
        yield from ("{},{},{},{}\n".format(row, it, *orders.rating(it)) for row, it in enumerate(self.customers()))


@dataclass(frozen=True)
class Bench:
    binary: Path
    runs: int
    scale: float

    def scaled(self, rows: int) -> int:
        return max(round(rows * self.scale), 1)

    def cost(self, job: Job) -> Cost:
        SCRATCH.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            port = stack.enter_context(stand_in_api(job.latency_ms))
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=SCRATCH)))
            command = [str(self.binary), "run", "pipeline.yaml", "--memory-limit", job.memory_limit]
            if job.workers:
                started = stack.enter_context(cluster(self.binary, stack.enter_context(services()), job.workers))
                command += ["--server", started.url]
            job.write(folder, f"http://127.0.0.1:{port}")
            return Cost.median([run_once(job, command, folder, port) for _ in range(self.runs)])

    def rate(self, job: Job) -> float:
        return job.rows / self.cost(job).seconds


def run_once(job: Job, command: list[str], folder: Path, port: int) -> Cost:
    cost, seen = time_process(command, folder), json.loads(get(port, "/stats"))
    calls = min(job.keys or job.rows, job.rows)
    if (seen["calls"], seen["ids"]) != (calls, calls) or seen["peak"] > max(job.workers, 1) * CONCURRENCY:
        raise WrongResultError(f"for {job} the API saw {seen}")
    with (folder / "scored.csv").open() as output:
        if any(found != line for found, line in zip_longest(output, job.lines())):
            raise WrongResultError(f"the output of {job} is wrong")
    print(f"{job}: {cost.seconds:.3f} s, {cost.peak_mib:.0f} MiB", file=sys.stderr)
    return cost


# The job, the result, the target, and whether it is met.
Row = tuple[str, str, str, bool]


def calls(bench: Bench) -> Iterator[Row]:
    rows = bench.scaled(50_000)
    # In turns, so that a busy spell of the machine falls on both.
    once = replace(bench, runs=1)
    turns = [(once.rate(Job(rows, is_plain=True)), once.rate(Job(rows))) for _ in range(bench.runs)]
    plain, loop = map(median, zip(*turns, strict=True))
    title = f"{rows:,} iterations, each a Node Call to a lookup; API answers at once"
    result = f"{loop / plain:.0%}: {loop:,.0f}/s against {plain:,.0f}/s"
    yield title, result, "at least 80% of the plain lookup's rate", loop / plain >= 0.8


def cached(bench: Bench) -> Iterator[Row]:
    few, many = bench.scaled(100_000), bench.scaled(1_000_000)
    small, large = bench.cost(Job(few, keys=KEYS)), bench.cost(Job(many, keys=KEYS))
    rate, growth = many / large.seconds, large.peak_mib / small.peak_mib
    title = f"{many:,} iterations over {KEYS} keys, cache on"
    yield title, f"{KEYS} calls; {rate:,.0f}/s", f"{KEYS} calls; at least 100,000/s", rate >= 100_000
    result = f"{growth:.2f} times: {large.peak_mib:.0f} MiB against {small.peak_mib:.0f} MiB"
    target = f"peak memory at most {MOST_MEMORY_GROWTH} times"
    yield f"The same against {few:,} iterations", result, target, growth <= MOST_MEMORY_GROWTH


def large_cache(bench: Bench) -> Iterator[Row]:
    keys, limit_mib = bench.scaled(100_000), 64
    cost, least = (bench.cost(Job(2 * count, keys=count, memory_limit=f"{limit_mib}MiB")) for count in (keys, 1))
    title = f"{2 * keys:,} iterations over {keys:,} keys, with `MEMORY_LIMIT={limit_mib}MiB`"
    # The limit is for rows. The program itself is what two iterations take.
    memory = f"{cost.peak_mib:.0f} MiB, of which the program takes {least.peak_mib:.0f}"
    result = f"{keys:,} calls; {2 * keys / cost.seconds:,.0f}/s in {memory}"
    yield title, result, "it works, and its rows stay within the limit", cost.peak_mib - least.peak_mib <= limit_mib


def workers(bench: Bench) -> Iterator[Row]:
    each = bench.scaled(ROWS_A_WORKER)
    for is_one_list, what in (False, "rows"), (True, "elements of one row's list"):
        one, all_of = (
            bench.rate(Job(each * count, is_one_list=is_one_list, latency_ms=100, workers=count))
            for count in (1, WORKERS)
        )
        share = all_of / (WORKERS * one)
        title = f"{each * WORKERS:,} {what}, API takes 100 ms, {WORKERS} workers"
        result = f"{share:.1%}: {all_of:,.0f}/s against {one:,.0f}/s"
        yield title, result, f"at least 90% of {WORKERS} times one worker's rate", share >= 0.9


JOBS: dict[str, Callable[[Bench], Iterator[Row]]] = {job.__name__: job for job in (calls, cached, large_cache, workers)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run loops", description=__doc__)
    parser.add_argument("--job", action="append", choices=JOBS, help="only this job; may be repeated")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the rows of each job, as in 0.1")
    parser.add_argument("--runs", type=int, default=3, help="runs of each job (default: 3)")
    parser.add_argument("--binary", type=Path, metavar="PATH", help="use this rowcrew, and build none")
    options = parser.parse_args()
    bench = Bench((options.binary or build("--bin", "rowcrew")).resolve(), options.runs, options.scale)
    rows = [row for name in options.job or JOBS for row in JOBS[name](bench)]
    print("| Job | Result | Target | Met |\n| --- | --- | --- | --- |")
    for job, result, target, is_met in rows:
        print(f"| {job} | {result} | {target} | {'yes' if is_met else '**no**'} |")


if __name__ == "__main__":
    try:
        main()
    except (WrongResultError, OSError) as error:
        sys.exit(f"bench: {error}")
