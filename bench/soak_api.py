"""The soak's API. It answers only as many writes as it is allowed, so that the run cannot outpace its faults."""

import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Condition, Thread

from orders import rating

LATENCY_SECONDS = 0.05


@dataclass
class Write:
    """How many faults had struck when it arrived, and when it was answered."""

    arrived: int
    answered: int


class SoakApi(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.writes: dict[int, Write] = {}
        self.repeated: list[int] = []
        self.arrived = self.answered = self.allowed = self.faults = 0
        self.changed = Condition()
        Thread(target=self.serve_forever, daemon=True).start()

    def allow(self, answers: int) -> None:
        with self.changed:
            self.allowed = answers
            self.changed.notify_all()

    def take(self, key: int) -> None:
        """Returns when the write is to be answered."""
        with self.changed:
            self.arrived = number = self.arrived + 1
            if key in self.writes:
                self.repeated.append(key)
            self.writes[key] = write = Write(self.faults, self.faults)
            self.changed.wait_for(lambda: number <= self.allowed)
        time.sleep(LATENCY_SECONDS * (0.5 + key % 11 / 10))
        with self.changed:
            self.answered += 1
            write.answered = self.faults


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: SoakApi

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        key = int(self.path.rpartition("/")[2])
        self.server.take(key)
        score, band = rating(key)
        body = f'{{"score":{score},"band":"{band}"}}'
        self.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
