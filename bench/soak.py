"""Sends writes through a cluster while faults strike it at random, and checks every row and every request.

The seed chooses the faults and where they fall. It exits with status 1 if any promise is broken.
"""

import argparse
import json
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

import orders
from cluster import Cluster, Server, Services, amqp_url, cluster, redis_url, services, wait_until
from measure import CONCURRENCY, Job, WrongResultError, pipeline
from relay import Relay
from soak_api import SoakApi
from table import build

WORKERS = 3
LEASE_SECONDS = 6
# The rest is for after the last fault, and for unknown rows that were never sent.
PACED_SHARE = 0.9


@dataclass
class Victims:
    """Each method is a fault. It returns when the process or service is back."""

    services: Services
    cluster: Cluster
    relays: list[Relay]
    seeded: random.Random
    stopped: list[Server] = field(default_factory=list)

    def kill_worker(self) -> None:
        end(self.cluster.workers.pop(self.seeded.randrange(WORKERS)), signal.SIGKILL)
        self.cluster.add_worker()

    def freeze_worker(self) -> None:
        process = self.seeded.choice(self.cluster.workers).process
        process.send_signal(signal.SIGSTOP)
        time.sleep(LEASE_SECONDS + self.seeded.uniform(0.5, 2))
        process.send_signal(signal.SIGCONT)

    def stop_worker(self) -> None:
        # It cannot exit while the API holds its calls.
        self.stopped.append(self.cluster.workers.pop(self.seeded.randrange(WORKERS)))
        self.stopped[-1].process.terminate()
        self.cluster.add_worker()

    def kill_coordinator(self) -> None:
        self.restart(self.cluster.coordinator, signal.SIGKILL)

    def stop_coordinator(self) -> None:
        self.restart(self.cluster.coordinator, signal.SIGTERM)

    def restart_redis(self) -> None:
        self.restart(self.services.redis, signal.SIGKILL)

    def restart_rabbitmq(self) -> None:
        self.restart(self.services.rabbitmq, signal.SIGKILL)

    def cut_connections(self) -> None:
        relay = self.seeded.choice(self.relays)
        wait_until("there is a connection to cut", lambda: relay.cut() > 0)

    def restart(self, server: Server, how: signal.Signals) -> None:
        end(server, how)
        time.sleep(self.seeded.uniform(0, 2))
        server.start()


Fault = Callable[[Victims], None]
DEATHS: list[Fault] = [Victims.kill_worker, Victims.freeze_worker]
HARMLESS: list[Fault] = [
    Victims.stop_worker,
    Victims.kill_coordinator,
    Victims.stop_coordinator,
    Victims.restart_redis,
    Victims.restart_rabbitmq,
    Victims.cut_connections,
]


def main() -> None:
    options = read_options()
    binary, seeded = (options.binary or build("--bin", "rowcrew")).resolve(), random.Random(options.seed)
    faults, api, began = seeded.choices(DEATHS + HARMLESS, k=options.faults), SoakApi(), time.monotonic()
    with services() as shared:
        relays = [Relay(shared.amqp_port), Relay(shared.redis_port)]
        urls = {"AMQP_URL": amqp_url(relays[0].port), "REDIS_URL": redis_url(relays[1].port)}
        with cluster(binary, shared, WORKERS, LEASE=f"{LEASE_SECONDS}s", **urls) as started:
            run_through(faults, Victims(shared, started, relays, seeded), api, options.rows)
            unknown = listed_as_unknown(started)
            check_rows(started.folder / "scored.csv", options.rows, unknown)
            check_unknown(unknown, faults, api)

    print("| Fault | Times |\n| --- | --- |")
    for name, times in sorted(Counter(map(name_of, faults)).items()):
        print(f"| {name} | {times} |")
    seconds, most = time.monotonic() - began, 2 * CONCURRENCY * sum(fault in DEATHS for fault in faults)
    print(
        f"\nSeed {options.seed}: {options.rows:,} POSTs through {len(faults)} faults in {seconds:.0f} s."
        " No row was lost, doubled or out of order, and no write arrived twice."
        f" {len(unknown)} rows are listed as `outcome_unknown`, of the {most:,} allowed."
    )


def run_through(faults: list[Fault], victims: Victims, api: SoakApi, rows: int) -> None:
    folder = victims.cluster.folder
    written = json.loads(pipeline(Job(rows, "POST"), f"http://127.0.0.1:{api.server_port}"))
    # A call may be held through several faults.
    written["nodes"]["score"] |= {"on_error": "continue", "timeout": "1h"}
    (folder / "pipeline.yaml").write_text(json.dumps(written))
    (folder / "orders.csv").write_text("".join(orders.input_lines(rows)))
    log, share = folder / "run.log", int(rows * PACED_SHARE / len(faults))
    with log.open("w") as output:
        run = subprocess.Popen(
            command(victims.cluster, "run", "pipeline.yaml"), cwd=folder, env={}, stdout=output, stderr=output
        )
    victims.cluster.stack.callback(run.kill)

    def wait_for_answers(answers: int) -> None:
        def is_due() -> bool:
            if run.poll() is not None:
                raise WrongResultError(f"the run ended before its faults:\n{log.read_text()}")
            return api.arrived > api.answered >= answers

        wait_until(f"calls are in flight after {answers:,} answers", is_due, pause=0.002)

    for number, fault in enumerate(faults):
        api.allow((number + 1) * share)
        wait_for_answers(number * share + victims.seeded.randint(1, share * 3 // 4))
        api.faults += 1
        print(f"{api.faults}: {name_of(fault)}, with {api.arrived - api.answered} calls in flight", file=sys.stderr)
        fault(victims)
    api.allow(sys.maxsize)
    wait_until("the run ends", lambda: run.poll() is not None)
    if run.returncode != 0:
        raise WrongResultError(f"the run exited with {run.returncode}:\n{log.read_text()}")
    for worker in victims.stopped:
        expect_exit(worker, 0)
    for worker in victims.cluster.workers:
        end(worker, signal.SIGTERM)
    if api.repeated:
        raise WrongResultError(f"these writes arrived twice: {api.repeated}")


def listed_as_unknown(started: Cluster) -> set[int]:
    status = json.loads(subprocess.check_output(command(started, "status", "--json"), cwd=started.folder, env={}))
    return {row["row"]["in_source"] for row in status["unknown"] if row["code"] == "outcome_unknown"}


def check_rows(output: Path, rows: int, unknown: set[int]) -> None:
    """A row has its answer, or is listed as unknown and has none."""
    lines = enumerate(zip(orders.input_lines(rows), orders.scored_lines(rows), strict=True))
    expected = (f"{bare[:-1]},,\n" if key in unknown else scored for key, (bare, scored) in lines)
    with output.open(newline="") as found:
        for number, (line, wanted) in enumerate(zip_longest(found, expected), start=1):
            if line != wanted:
                raise WrongResultError(f"line {number} of the output is {line!r}, not {wanted!r}")


def check_unknown(unknown: set[int], faults: list[Fault], api: SoakApi) -> None:
    """Lays each unknown row on a worker's death that struck while it was out. One that was never sent fits any."""
    room = {number: 2 * CONCURRENCY for number, fault in enumerate(faults, start=1) if fault in DEATHS}

    def suspects(key: int) -> range:
        write = api.writes.get(key)
        return range(write.arrived, write.answered + 2) if write else range(len(faults) + 2)

    for key in sorted(unknown, key=lambda key: suspects(key).stop):
        death = next((number for number in suspects(key) if room.get(number)), None)
        if death is None:
            raise WrongResultError(f"no worker's death accounts for the unknown row {key}: {api.writes.get(key)}")
        room[death] -= 1


def end(server: Server, how: signal.Signals) -> None:
    server.process.send_signal(how)
    expect_exit(server, 0 if how == signal.SIGTERM else -how)


def expect_exit(server: Server, status: int) -> None:
    wait_until(f"{server.log.stem} exits", lambda: server.process.poll() is not None)
    if server.process.returncode != status:
        raise WrongResultError(f"{server.log.stem} exited with {server.process.returncode}, not {status}")


def command(started: Cluster, *words: str) -> list[str]:
    return [str(started.binary), *words, "--server", started.url]


def name_of(fault: Fault) -> str:
    return fault.__name__.replace("_", " ")


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="chooses the faults (default: 1)")
    parser.add_argument("--rows", type=int, default=20_000, help="POSTs to send (default: 20000)")
    parser.add_argument("--faults", type=int, default=100, help="faults to strike (default: 100)")
    parser.add_argument("--binary", type=Path, metavar="PATH", help="use this rowcrew, and build none")
    options = parser.parse_args()
    if not 1 <= options.faults <= options.rows // 100:
        parser.error("give at least one fault, and at least 100 rows for each")
    return options


if __name__ == "__main__":
    try:
        main()
    except (WrongResultError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"soak: {error}")
