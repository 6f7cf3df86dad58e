r"""Times PostgreSQL to CSV and back beside psql's \copy, and measures each database's memory at ten times the rows.

It prints Markdown tables. An output that differs from its input ends it with status 1. A missed target is only shown.
"""

import argparse
import filecmp
import json
import platform
import subprocess
import sys
from pathlib import Path

import database_servers
from measure import Cost, WrongResultError, time_process
from shaping import COLUMNS, GROWTH, THREADS, met, print_table, shown, written
from table import build

MOST_TIMES_PSQL = 1.5
MOST_MEMORY_GROWTH = 1.5
TABLE = "orders (id bigint PRIMARY KEY, region text, amount numeric(10, 2), customer text, month integer)"
LOAD, READ = "CSV to table", "Table to CSV"


def main() -> None:
    options = read_options()
    binary = (options.binary or build("--bin", "rowcrew")).resolve()
    with database_servers.postgres() as postgres:
        with written(options.rows) as source:
            print_comparison(binary, postgres, source, options.runs)
        machine = f"{platform.system()} {platform.machine()}, {THREADS} cores shared with the server"
        print(f"\n{options.rows:,} rows. Whole-process time and peak memory, median of {options.runs}, on {machine}.\n")
        if not options.no_growth:
            with database_servers.mariadb() as mariadb:
                print_growth(binary, [postgres, mariadb, "sqlite:orders.db"], options.rows)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run databases", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="rows of the table (default: 1,000,000)")
    parser.add_argument("--runs", type=int, default=3, help="runs of each program on each job (default: 3)")
    parser.add_argument("--no-growth", action="store_true", help="leave out ten times the rows")
    parser.add_argument("--binary", type=Path, metavar="PATH", help="use this rowcrew, and build none")
    options = parser.parse_args()
    if options.runs < 1 or options.rows < 100:
        parser.error("--runs must be at least 1, and --rows at least 100")
    return options


def print_comparison(binary: Path, url: str, source: Path, runs: int) -> None:
    psql = [database_servers.program("psql"), url, "-Xq", "-v", "ON_ERROR_STOP=1", "-c"]
    theirs = {
        LOAD: [*psql, rf"\copy orders FROM {source.name} CSV HEADER"],
        READ: [*psql, r"\copy (SELECT * FROM orders ORDER BY id) TO out.csv CSV HEADER"],
    }
    programs = {"psql": theirs, "Rowcrew": commands(binary, url, source, "orders")}
    costs: dict[tuple[str, str], list[Cost]] = {(job, name): [] for job in theirs for name in programs}
    for _ in range(runs):
        for name, jobs in programs.items():
            time_process([*psql, f"DROP TABLE IF EXISTS orders; CREATE TABLE {TABLE}; CHECKPOINT"], source.parent)
            costs[LOAD, name].append(time_process(jobs[LOAD], source.parent))
            time_process([*psql, "VACUUM ANALYZE orders"], source.parent)
            costs[READ, name].append(read_back(jobs[READ], source))
    rows = []
    for job in theirs:
        peer, own = (Cost.median(costs[job, name]) for name in programs)
        times = own.seconds / peer.seconds
        rows.append([job, f"{peer.seconds:.2f} s", shown(own), f"{times:.2f}", met(times <= MOST_TIMES_PSQL)])
    print_table(["PostgreSQL", *programs, "Times psql", f"At most {MOST_TIMES_PSQL} times"], rows)


def print_growth(binary: Path, urls: list[str], rows: int) -> None:
    peaks: dict[str, list[float]] = {}
    for count in (rows, rows * GROWTH):
        with written(count) as source:
            for url in urls:
                jobs = commands(binary, url, source, f"orders_{count}")
                costs = {LOAD: time_process(jobs[LOAD], source.parent), READ: read_back(jobs[READ], source)}
                for job, cost in costs.items():
                    peaks.setdefault(f"{job}, {kind(url)}", []).append(cost.peak_mib)
    table = [
        [job, f"{small:.0f} MiB", f"{large:.0f} MiB", met(large <= small * MOST_MEMORY_GROWTH)]
        for job, (small, large) in peaks.items()
    ]
    print_table(["Job", f"{rows:,} rows", f"{rows * GROWTH:,} rows", f"At most {MOST_MEMORY_GROWTH} times"], table)


def commands(binary: Path, url: str, source: Path, table: str) -> dict[str, list[str]]:
    file = {"type": "source", "path": source.name, "columns": {**COLUMNS, "amount": "decimal(2)"}}
    place = {"connection": "db", "table": table}
    pipelines = {
        LOAD: {"rows": file, "out": {"type": "load", "from": "rows", **place}},
        READ: {"rows": {"type": "source", **place}, "out": {"type": "load", "from": "rows", "path": "out.csv"}},
    }
    for job, nodes in pipelines.items():
        pipeline = {"connections": {"db": {"type": kind(url), "url": url}}, "nodes": nodes}
        (source.parent / f"{job}.yaml").write_text(json.dumps(pipeline))
    return {job: [str(binary), "run", f"{job}.yaml"] for job in pipelines}


def read_back(command: list[str], source: Path) -> Cost:
    cost, output = time_process(command, source.parent), source.with_name("out.csv")
    if not filecmp.cmp(source, output, shallow=False):
        raise WrongResultError(f"{command[0]} read back other rows than were loaded")
    output.unlink()
    return cost


def kind(url: str) -> str:
    return url.partition(":")[0]


if __name__ == "__main__":
    try:
        main()
    except (WrongResultError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench: {error}")
