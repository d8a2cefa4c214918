"""HTTP with one server: its credentials, deadlines, size limit and retries."""

import random
import time
from collections.abc import Mapping
from functools import partial
from time import sleep
from typing import TypeAlias

import httpx

from agenttop import __version__
from agenttop.config.limits import MB
from agenttop.config.sources import Address, Connection, with_scheme
from agenttop.formats.framing.compression import decompress
from agenttop.model.errors import InputError, LimitError, SourceError
from agenttop.sources.backends.advice import Adviser, tls_cause
from agenttop.sources.backends.credentials import request_headers, tls_context
from agenttop.sources.backends.reply import Reply
from agenttop.sources.backends.threads import in_background
from agenttop.sources.loopback import is_loopback

Parameters: TypeAlias = Mapping[str, str | int]

_FIRST_BACKOFF_S = 0.2
_LONGEST_WAIT_S = 60
_CONNECT_TIMEOUT_S = 10


class Server:
    """Requests go to this address and nowhere else: redirects are reported, never followed."""

    def __init__(self, name: str, url: str, connection: Connection, headers: Mapping[str, str] | None = None) -> None:
        self.name = name
        self._address = Address.parse(url)
        self._connection = connection
        own_headers = request_headers(url, connection, name)
        self._adviser = Adviser(self._address, connection, own_headers)
        usual = {"accept": "application/json", "accept-encoding": "gzip", "user-agent": f"agenttop/{__version__}"}
        all_headers = {**usual, **(headers or {}), **own_headers}
        for header, value in all_headers.items():
            # The HTTP library would refuse it too, but with the value in its message.
            if not (value.isascii() and value.isprintable()):
                raise InputError(f"{name}: the value for the header {header} must be one line of ASCII")
        tls = tls_context(connection, name)
        try:
            self._client = httpx.Client(
                headers=all_headers,
                verify=tls,
                proxy=with_scheme(connection.proxy) if connection.proxy else None,
                # A proxy named by the environment would reach its own loopback, not ours.
                trust_env=not is_loopback(self._address.host),
                timeout=httpx.Timeout(connection.timeout_seconds, connect=_CONNECT_TIMEOUT_S),
            )
        except (ValueError, ImportError, httpx.InvalidURL):
            raise InputError(f"{name}: HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not a usable HTTP proxy") from None

    def get(self, path: str, parameters: Parameters | None = None) -> Reply:
        return self._with_retries("GET", path, parameters, None)

    def post(self, path: str, body: bytes) -> Reply:
        return self._with_retries("POST", path, None, body)

    def close(self) -> None:
        self._client.close()

    def failure(self, reply: Reply) -> SourceError:
        """The error for an answer that the caller cannot use."""
        return SourceError(f"{self.name} {self._adviser.on_reply(reply)}")

    def quote(self, said: str) -> str:
        """Words of the server's, made safe to print."""
        return self._adviser.redact(said)

    def _with_retries(self, method: str, path: str, parameters: Parameters | None, body: bytes | None) -> Reply:
        retries_left, backoff_s = self._connection.retries, _FIRST_BACKOFF_S
        while True:
            asked_s = 0.0
            try:
                # Socket time-outs restart with every byte, so they never end an answer that trickles.
                exchange = in_background(partial(self._exchange, method, path, parameters, body))
                reply = exchange.result(self._connection.timeout_seconds)
            except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
                dropped = isinstance(error, httpx.NetworkError | httpx.RemoteProtocolError) and not tls_cause(error)
                if not (dropped and retries_left):
                    raise SourceError(f"{self.name} {self._adviser.on_error(error)}") from None
            else:
                # OTLP forbids sending spans again after a 500: the server may have kept them.
                final = reply.says_not_found or (method == "POST" and reply.status == 500)
                if final or not reply.is_transient or not retries_left:
                    return reply
                asked_s = reply.retry_after_s
                if asked_s > _LONGEST_WAIT_S:
                    raise SourceError(f"{self.name} is overloaded (HTTP {reply.status}); try again in {asked_s:.0f} s")
            sleep(max(asked_s, backoff_s * random.uniform(0.75, 1.25)))
            retries_left, backoff_s = retries_left - 1, min(backoff_s * 2, _LONGEST_WAIT_S)

    def _exchange(self, method: str, path: str, parameters: Parameters | None, body: bytes | None) -> Reply:
        deadline = time.monotonic() + self._connection.timeout_seconds
        max_bytes = self._connection.answer_mb * MB
        too_large = LimitError(
            f"{self.name} sent more than {self._connection.answer_mb:g} MB; ask for less, or raise `answer_mb`"
        )
        received = bytearray()
        with self._client.stream(method, f"{self._address}{path}", params=parameters, content=body) as response:
            for chunk in response.iter_raw():
                received += chunk
                if len(received) > max_bytes:
                    raise too_large
                if time.monotonic() > deadline:
                    raise TimeoutError
        content = bytes(received)
        encoding = response.headers.get("content-encoding", "identity").lower()
        if content and encoding != "identity":
            try:
                content = decompress(content, encoding, max_bytes)
            except LimitError:
                raise too_large from None
            except InputError as error:
                raise SourceError(f"{self.name} sent a damaged answer ({error}); try again") from None
        return Reply(response.status_code, response.headers, content)
