"""A cluster on loopback: private RabbitMQ and Redis servers, a coordinator and workers. It needs Linux's /proc."""

import os
import random
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path

from measure import SCRATCH, WrongResultError

PATIENCE_SECONDS = 300
# Debian's rabbitmq-server on the PATH is a wrapper that switches to the system's account.
SEARCH_PATH = f"/usr/lib/rabbitmq/bin:{os.environ['PATH']}"
# Below the ports that the system gives to clients, so that each stays free while its server restarts.
PORTS = iter(random.sample(range(25_000, 32_000), 7_000))
NUMBERS = count(1)


class Server:
    """A process that listens on a port, and can be started again."""

    def __init__(self, command: list[str], variables: dict[str, str], log: Path, ready: Callable[[], object]) -> None:
        self.command, self.variables, self.log, self.ready = command, variables, log, ready
        self.start()

    def start(self) -> None:
        variables = {"PATH": SEARCH_PATH, "LANG": "C.UTF-8", **self.variables}
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.log.parent, env=variables, stdout=log, stderr=log, start_new_session=True
            )
        try:
            wait_until(f"{self.log.stem} is up", self.is_up)
        except BaseException:
            self.kill()
            raise

    def is_up(self) -> bool:
        if self.process.poll() is not None:
            raise WrongResultError(f"{self.log.stem} did not come up:\n{self.log.read_text(errors='replace')[-2000:]}")
        with suppress(OSError, HTTPException):
            return bool(self.ready())
        return False

    def kill(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024


class Services:
    """RabbitMQ, and a Redis that syncs every write."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self.redis_port, self.amqp_port, epmd_port = folder, free_port(), free_port(), free_port()
        redis = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.redis_port), "--save", ""]
        redis += ["--appendonly", "yes", "--appendfsync", "always"]
        self.redis = Server(redis, {}, folder / "redis.log", lambda: "loading:0" in self.redis_info())
        stack.callback(self.redis.kill)

        # Erlang would start its port mapper as a daemon that stays.
        epmd = [program("epmd"), "-address", "127.0.0.1", "-port", str(epmd_port)]
        stack.callback(Server(epmd, {}, folder / "epmd.log", lambda: listens(epmd_port)).kill)
        (folder / "rabbitmq.conf").write_text(f"listeners.tcp.1 = 127.0.0.1:{self.amqp_port}\n")
        (folder / "empty").write_text("[].\n")
        erlang = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"
        variables = {
            "HOME": str(folder),
            "RUNNING_UNDER_SYSTEMD": "true",
            "ERL_EPMD_PORT": str(epmd_port),
            "RABBITMQ_NODENAME": "bench@localhost",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": erlang,
            "RABBITMQ_CTL_ERL_ARGS": erlang,
            "RABBITMQ_CONF_ENV_FILE": str(folder / "rabbitmq-env.conf"),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(folder / "empty"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "empty"),
            "RABBITMQ_MNESIA_BASE": str(folder / "rabbitmq"),
            "RABBITMQ_LOG_BASE": str(folder),
            "RABBITMQ_LOGS": "-",
        }
        log = folder / "rabbitmq.log"
        self.rabbitmq = Server([program("rabbitmq-server")], variables, log, lambda: listens(self.amqp_port))
        stack.callback(self.rabbitmq.kill)

    def redis_info(self) -> str:
        with socket.create_connection(("127.0.0.1", self.redis_port), timeout=60) as redis:
            redis.sendall(b"INFO all\r\nQUIT\r\n")
            return redis.makefile().read()

    def redis_counts(self) -> tuple[int, int]:
        """The scripts that it has been sent, and the commands that it has run, theirs included."""
        calls = dict(re.findall(r"cmdstat_(\S+):calls=(\d+)", self.redis_info()))
        return int(calls.get("evalsha", 0)), sum(map(int, calls.values()))

    def message_counts(self) -> tuple[int, int]:
        """The tasks, which alone are acknowledged, and all messages that it has been sent."""
        total = "lists:sum([maps:get({}, Counts, 0) || Counts <- maps:values(rabbit_global_counters:overview())])"
        counters = ("messages_acknowledged_total", "messages_received_total")
        command = [program("rabbitmqctl"), "eval", f"[{','.join(map(total.format, counters))},-1]."]
        variables = {"PATH": SEARCH_PATH, "LANG": "C.UTF-8", **self.rabbitmq.variables}
        answer = subprocess.run(command, env=variables, cwd=self.folder, capture_output=True, text=True, check=True)
        # The -1 keeps Erlang from printing small numbers as text.
        tasks, messages, _ = map(int, answer.stdout.strip("[]\n").split(","))
        return tasks, messages


class Cluster:
    def __init__(self, binary: Path, services: Services, settings: dict[str, str], stack: ExitStack) -> None:
        self.binary, self.stack, name = binary, stack, f"cluster-{next(NUMBERS)}"
        self.folder = services.folder / name
        (self.folder / "blobs").mkdir(parents=True)
        self.settings = {
            "CLUSTER": name,
            "AMQP_URL": amqp_url(services.amqp_port),
            "REDIS_URL": redis_url(services.redis_port),
            "BLOB_URL": (self.folder / "blobs").as_uri(),
            **settings,
        }
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.coordinator = self.start("coordinator", self.port)
        self.workers: list[Server] = []

    def start(self, role: str, port: int) -> Server:
        variables = {f"ROWCREW_{name}": value for name, value in self.settings.items()}
        variables["ROWCREW_LISTEN"] = f"127.0.0.1:{port}"
        log = self.folder / f"{role}-{port}.log"
        server = Server([str(self.binary), role], variables, log, lambda: get(port, "/readyz") == "ok\n")
        self.stack.callback(server.kill)
        return server

    def add_worker(self) -> None:
        self.workers.append(self.start("worker", free_port()))


@contextmanager
def services() -> Iterator[Services]:
    """Its folder, with every log, is kept if something fails."""
    SCRATCH.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=SCRATCH))
    try:
        with ExitStack() as stack:
            yield Services(folder, stack)
    except WrongResultError as error:
        raise WrongResultError(f"{error}\nThe logs are in {folder}") from error
    shutil.rmtree(folder)


@contextmanager
def cluster(binary: Path, services: Services, workers: int, **settings: str) -> Iterator[Cluster]:
    with ExitStack() as stack:
        started = Cluster(binary, services, settings, stack)
        for _ in range(workers):
            started.add_worker()
        wait_until("the workers have joined", lambda: f"rowcrew_workers {workers}\n" in get(started.port, "/metrics"))
        yield started


def amqp_url(port: int) -> str:
    return f"amqp://guest:guest@127.0.0.1:{port}/%2f"


def redis_url(port: int) -> str:
    return f"redis://127.0.0.1:{port}"


def wait_until(what: str, holds: Callable[[], bool], pause: float = 0.05) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            raise WrongResultError(f"waited {PATIENCE_SECONDS} s in vain until {what}")
        time.sleep(pause)


def get(port: int, path: str) -> str:
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read().decode()


def listens(port: int) -> bool:
    socket.create_connection(("127.0.0.1", port), timeout=60).close()
    return True


def free_port() -> int:
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port := next(PORTS)))
            return port


def program(name: str) -> str:
    if found := shutil.which(name, path=SEARCH_PATH):
        return found
    raise WrongResultError(f"{name} is missing: install the packages redis-server and rabbitmq-server")
