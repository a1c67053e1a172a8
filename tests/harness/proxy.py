"""One address on loopback that can be pointed at another server, as a managed service's name is in a failover."""

import socket
import threading
from contextlib import suppress


class Proxy:
    """New connections go to the port `target`. Open ones stay where they are."""

    def __init__(self, target):
        self.target = target
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self._sockets = set()
        self.port = self._listener.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _shut(self._listener)
        self._listener.close()
        self.cut()

    @property
    def connections(self):
        return len(self._sockets) // 2

    def cut(self):
        """Close every open connection."""
        for end in self._sockets.copy():
            _shut(end)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self.target)) as server:
            self._sockets.update((client, server))
            replies = threading.Thread(target=_forward, args=(server, client), daemon=True)
            replies.start()
            _forward(client, server)
            replies.join()
            self._sockets.difference_update((client, server))


def _forward(source, sink):
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(2**18):
            sink.sendall(data)
    _shut(sink)


def _shut(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
