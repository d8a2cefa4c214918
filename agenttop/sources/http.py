"""HTTP with one server: its credentials, deadlines, retries, and a line of advice for each failure."""

import ipaddress
import random
import re
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial
from time import sleep
from typing import TypeAlias

import httpx
from msgspec import Struct

from agenttop import __version__
from agenttop.config.limits import MB
from agenttop.config.sources import Address, Connection, with_scheme
from agenttop.formats.compression import decompress
from agenttop.model.errors import InputError, LimitError, SourceError
from agenttop.model.text import one_line
from agenttop.sources.credentials import request_headers, secrets_in, tls_context
from agenttop.sources.workers import in_background

Parameters: TypeAlias = Mapping[str, str | int]

_FIRST_BACKOFF_S = 0.2
_LONGEST_WAIT_S = 60
_CONNECT_TIMEOUT_S = 10
_TRANSIENT = frozenset({429, 500, 502, 503, 504})
_JSON_MESSAGE = re.compile(r'"(?:msg|message)"\s*:\s*"((?:[^"\\]|\\.)*)"')


class Reply(Struct, frozen=True):
    status: int
    headers: httpx.Headers
    body: bytes

    @property
    def is_json(self) -> bool:
        """By content: Jaeger labels its JSON errors as plain text."""
        return self.body[:100].lstrip().startswith(b"{")

    @property
    def is_html(self) -> bool:
        return self.body[:100].lstrip().startswith(b"<") or (
            "html" in self.headers.get("content-type", "") and not self.is_json
        )

    @property
    def says_not_found(self) -> bool:
        """Old Jaegers answer 500 for a trace that they do not have."""
        return self.status in (404, 500) and bool(re.search(rb"trace not found|No traces found", self.body[:1000]))


class Server:
    """Requests go to this address and nowhere else: redirects are reported, never followed."""

    def __init__(self, name: str, url: str, connection: Connection, headers: Mapping[str, str] | None = None) -> None:
        self.name = name
        self._address = Address.parse(url)
        self._connection = connection
        own_headers = request_headers(url, connection, name)
        self._secrets = secrets_in(own_headers)
        self._has_credentials = "authorization" in own_headers or bool(connection.headers_env)
        usual = {"accept": "application/json", "accept-encoding": "gzip", "user-agent": f"agenttop/{__version__}"}
        all_headers = {**usual, **(headers or {}), **own_headers}
        for header, value in all_headers.items():
            # The HTTP library would refuse it too, but with the value in its message.
            if not (value.isascii() and value.isprintable()):
                raise InputError(f"{name}: the value for the header {header} must be one line of ASCII")
        try:
            self._client = httpx.Client(
                headers=all_headers,
                verify=tls_context(connection, name),
                proxy=with_scheme(connection.proxy) if connection.proxy else None,
                # A proxy named by the environment would reach its own loopback, not ours.
                trust_env=not _is_loopback(self._address.host),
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
        said = self._quote(reply)
        heard = f"HTTP {reply.status}: {said}" if said else f"HTTP {reply.status}"
        if 300 <= reply.status < 400:
            advice = f"redirects to {self._redirect_target(reply)}; use that address, or credentials if it is a login"
        elif reply.status in (401, 403) and re.search("org id|tenant", said, re.IGNORECASE):
            advice = f"wants a tenant that it knows ({heard}); set `tenant` for the source, or AGENTTOP_TENANT"
        elif reply.status in (401, 403) and self._has_credentials:
            advice = f"refused the credentials ({heard}); check that they are current and have the right scope"
        elif reply.status in (401, 403):
            advice = f"needs credentials ({heard}); set `token_env` or `username` for the source, or AGENTTOP_TOKEN"
        elif reply.status == 407:
            advice = "is behind a proxy that needs credentials (HTTP 407); put them in the `proxy` URL"
        elif reply.status in _TRANSIENT:
            advice = f"is failing or overloaded ({heard}); try again later"
        elif reply.is_html:
            advice = "answered with HTML, not JSON; check the port and path prefix, and whether a login is in the way"
        elif reply.status in (404, 405):
            advice = f"has no such API ({heard}); check the kind of server, the port and the path prefix"
        elif reply.status < 300:
            advice = "gave an answer that is cut short or of another API; check the kind of server and the port"
        else:
            advice = f"rejected the request ({heard})"
        return SourceError(f"{self.name} {advice}")

    def _with_retries(self, method: str, path: str, parameters: Parameters | None, body: bytes | None) -> Reply:
        retries_left, backoff_s = self._connection.retries, _FIRST_BACKOFF_S
        while True:
            asked_s = 0.0
            try:
                # Socket time-outs restart with every byte, so they never end an answer that trickles.
                exchange = in_background(partial(self._exchange, method, path, parameters, body))
                reply = exchange.result(self._connection.timeout_seconds)
            except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
                dropped = isinstance(error, httpx.NetworkError | httpx.RemoteProtocolError) and not _tls_cause(error)
                if not (dropped and retries_left):
                    raise SourceError(f"{self.name} {self._describe(error)}") from None
            else:
                if reply.status not in _TRANSIENT or reply.says_not_found or not retries_left:
                    return reply
                asked_s = _retry_after_s(reply)
                if asked_s > _LONGEST_WAIT_S:
                    raise SourceError(f"{self.name} is overloaded (HTTP {reply.status}); try again in {asked_s:.0f} s")
            sleep(max(asked_s, backoff_s * random.uniform(0.75, 1.25)))
            retries_left, backoff_s = retries_left - 1, min(backoff_s * 2, _LONGEST_WAIT_S)

    def _exchange(self, method: str, path: str, parameters: Parameters | None, body: bytes | None) -> Reply:
        deadline = time.monotonic() + self._connection.timeout_seconds
        max_bytes = int(self._connection.answer_mb * MB)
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

    def _describe(self, error: Exception) -> str:
        cause = self._redact(str(error))
        if isinstance(tls := _tls_cause(error), ssl.SSLCertVerificationError):
            return f"has a certificate that is not trusted ({tls.verify_message}); for a private CA, set `ca_file`"
        if tls:
            return f"failed the TLS handshake ({tls.reason}); try http://, or set `cert_file` if it asks for one"
        if isinstance(error, httpx.ProxyError):
            return f"cannot be reached through the proxy ({cause}); check `proxy`, HTTPS_PROXY and NO_PROXY"
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.InvalidURL | UnicodeError):
            cause = re.sub(r"\[Errno -?\d+\] ", "", cause)
            return f"is unreachable ({cause}); check the address, that it is running, and any tunnel or proxy"
        if isinstance(error, TimeoutError | httpx.TimeoutException):
            seconds = self._connection.timeout_seconds
            return f"timed out after {seconds:g} s; ask for less, or raise `timeout_seconds` for the source"
        return f"broke off its answer ({cause}); try again, and check that the port speaks HTTP, not gRPC"

    def _quote(self, reply: Reply) -> str:
        text = "" if reply.is_html else reply.body[:4000].decode(errors="replace")
        message = _JSON_MESSAGE.search(text)
        return self._redact(message[1] if message else text)

    def _redact(self, text: str) -> str:
        """Some gateways repeat the credentials that they refuse."""
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return one_line(text.strip(), 300)

    def _redirect_target(self, reply: Reply) -> str:
        """Without the query, where login pages keep tokens."""
        try:
            target = httpx.URL(str(self._address)).join(reply.headers.get("location", "").partition("?")[0])
            return self._redact(str(Address.parse(str(target))))
        except (ValueError, httpx.InvalidURL):
            return "an invalid address"


def _tls_cause(error: BaseException | None) -> ssl.SSLError | None:
    while error is not None and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    return error


def _retry_after_s(reply: Reply) -> float:
    value = reply.headers.get("retry-after", "0")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return 0.0


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
