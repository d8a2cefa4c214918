"""One loopback port for OTLP over both HTTP and gRPC.

Exporters of both kinds read one variable for their endpoint, and an agent's code may choose either.
"""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from agenttop.sources.receiver.listening import LOOPBACK, HostPort

# Every HTTP/2 connection starts with this, and no HTTP/1 method does.
_HTTP2_PREFACE = b"PRI"
_CHUNK_BYTES = 1 << 16
_STOP_WITHIN_S = 0.05


class SharedPort(ThreadingTCPServer):
    """Relays each connection to the server for its protocol, while its `with` lasts."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, http: HostPort, grpc: HostPort) -> None:
        super().__init__((LOOPBACK, 0), _Relay)
        self.http, self.grpc = http, grpc
        self.url = f"http://{LOOPBACK}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(_STOP_WITHIN_S,), name="shared port", daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Relay(BaseRequestHandler):
    server: SharedPort

    def handle(self) -> None:
        client: socket.socket = self.request
        with suppress(OSError):
            start = client.recv(len(_HTTP2_PREFACE), socket.MSG_WAITALL)
            with socket.create_connection(self.server.grpc if start == _HTTP2_PREFACE else self.server.http) as server:
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                server.sendall(start)
                threading.Thread(target=_copy, args=(client, server), daemon=True).start()
                _copy(server, client)


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(_CHUNK_BYTES):
            target.sendall(chunk)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
