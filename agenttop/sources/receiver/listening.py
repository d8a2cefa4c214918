"""Where to listen, and why that failed."""

import errno
import socket
from typing import NamedTuple

from agenttop.model.errors import InputError, SourceError

LOOPBACK = "127.0.0.1"


class PortInUseError(SourceError):
    """Another program is listening there."""


class HostPort(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "HostPort":
        """A port alone means loopback: listening wider takes a host, such as 0.0.0.0."""
        host, _, port = text.strip().removeprefix("http://").rstrip("/").rpartition(":")
        if not (port.isascii() and port.isdigit() and len(port) <= 5 and int(port) <= 65_535):
            raise InputError(f"cannot listen on {text!r}: write HOST:PORT, such as {LOOPBACK}:4318")
        return cls(LOOPBACK if host in ("", "localhost") else host.strip("[]"), int(port))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def listen(where: HostPort, protocol: str) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(*where, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family, backlog=1024)
    except UnicodeError:
        raise InputError(f"cannot listen for {protocol} on {where}: that is not a host name") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise port_in_use(where, protocol) from None
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise InputError(f"cannot listen for {protocol} on {where}: {cause}") from None


def port_in_use(where: HostPort, protocol: str) -> PortInUseError:
    return PortInUseError(
        f"cannot listen for {protocol} on {where}: the port is in use, perhaps by a collector or another agenttop; "
        "stop that, or choose another port"
    )
