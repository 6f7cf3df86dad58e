"""Private PostgreSQL and MariaDB servers on loopback, with their default durability. Each gives its URL."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import WrongResultError

# Neither server runs as root.
OWNER = "nobody" if os.geteuid() == 0 else None
STARTUP_SECONDS = 60


@contextmanager
def postgres() -> Iterator[str]:
    port = free_port()
    url = f"postgres://bench@127.0.0.1:{port}/postgres"
    with home() as data:
        set_up([program("initdb"), "-D", data, "-U", "bench", "--auth=trust", "--encoding=UTF8", "--locale=C"])
        server = [program("postgres"), "-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with serving(server, [program("psql"), url, "-Xc", ""], signal.SIGINT):
            yield url


@contextmanager
def mariadb() -> Iterator[str]:
    port = free_port()
    with home() as data:
        common = ["--no-defaults", f"--datadir={data}"]
        set_up([program("mariadb-install-db"), *common, "--auth-root-authentication-method=normal"])
        server = [program("mariadbd"), *common, "--bind-address=127.0.0.1", f"--port={port}", f"--socket={data}/socket"]
        client = [program("mariadb"), "--no-defaults", "-uroot", "-h127.0.0.1", f"-P{port}"]
        with serving(server, [*client, "-e", "CREATE DATABASE bench"], signal.SIGTERM):
            yield f"mysql://root@127.0.0.1:{port}/bench"


def program(name: str) -> str:
    debian = [str(folder) for folder in sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]
    found = shutil.which(name, path=os.pathsep.join([*debian, os.environ["PATH"], "/usr/sbin"]))
    if found is None:
        raise WrongResultError(f"`{name}` is not installed: tests/servers/install installs it")
    return found


@contextmanager
def home() -> Iterator[str]:
    """On a disk, and where an unprivileged user can reach it."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        if OWNER:
            shutil.chown(folder, OWNER)
        yield folder


def set_up(command: list[str]) -> None:
    subprocess.run(command, user=OWNER, cwd="/", check=True, capture_output=True)


@contextmanager
def serving(command: list[str], probe: list[str], stop: signal.Signals) -> Iterator[None]:
    with subprocess.Popen(command, user=OWNER, cwd="/", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + STARTUP_SECONDS
            while subprocess.run(probe, check=False, capture_output=True).returncode != 0:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise WrongResultError(f"{command[0]} did not start")
                time.sleep(0.1)
            yield
        finally:
            server.send_signal(stop)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
