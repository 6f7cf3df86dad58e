"""Stands between clients and a loopback port, so that their connections can be cut."""

import socket
from contextlib import suppress
from threading import Thread


class Relay:
    def __init__(self, target: int) -> None:
        self.target, self.listener = target, socket.create_server(("127.0.0.1", 0))
        self.port: int = self.listener.getsockname()[1]
        self.sockets: set[socket.socket] = set()
        Thread(target=self.accept, daemon=True).start()

    def cut(self) -> int:
        """Says how many connections there were."""
        sockets = self.sockets.copy()
        for end in sockets:
            shut(end)
        return len(sockets) // 2

    def accept(self) -> None:
        while True:
            client, _ = self.listener.accept()
            try:
                server = socket.create_connection(("127.0.0.1", self.target))
            except OSError:
                client.close()
                continue
            self.sockets |= {client, server}
            for ends in (client, server), (server, client):
                Thread(target=self.copy, args=ends, daemon=True).start()

    def copy(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                sink.sendall(data)
        shut(sink)
        self.sockets.discard(source)


def shut(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
