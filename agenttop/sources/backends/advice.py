"""What went wrong with a request and what to try next, in words that hold no secret."""

import re
import ssl
from collections.abc import Mapping

import httpx

from agenttop.config.sources import Address, Connection
from agenttop.model.text import one_line
from agenttop.sources.backends.credentials import secrets_in
from agenttop.sources.backends.reply import Reply

_JSON_MESSAGE = re.compile(r'"(?:msg|message)"\s*:\s*"((?:[^"\\]|\\.)*)"')


class Adviser:
    """Each piece of advice continues a sentence that starts with the server's name."""

    def __init__(self, address: Address, connection: Connection, own_headers: Mapping[str, str]) -> None:
        self._address = address
        self._timeout_s = connection.timeout_seconds
        self._secrets = secrets_in(own_headers)
        self._has_credentials = "authorization" in own_headers or bool(connection.headers_env)

    def on_reply(self, reply: Reply) -> str:
        said = self._quote(reply)
        heard = f"HTTP {reply.status}: {said}" if said else f"HTTP {reply.status}"
        if 300 <= reply.status < 400:
            return f"redirects to {self._redirect_target(reply)}; use that address, or credentials if it is a login"
        if reply.status in (401, 403):
            return self._on_refusal(said, heard)
        if reply.status == 407:
            return "is behind a proxy that needs credentials (HTTP 407); put them in the `proxy` URL"
        if reply.is_transient:
            return f"is failing or overloaded ({heard}); try again later"
        if reply.is_html:
            return "answered with HTML, not JSON; check the port and path prefix, and whether a login is in the way"
        if reply.status in (404, 405):
            return f"has no such API ({heard}); check the kind of server, the port and the path prefix"
        if reply.status < 300:
            return "gave an answer that is cut short or of another API; check the kind of server and the port"
        return f"rejected the request ({heard})"

    def on_error(self, error: Exception) -> str:
        cause = self.redact(str(error))
        if isinstance(tls := tls_cause(error), ssl.SSLCertVerificationError):
            return f"has a certificate that is not trusted ({tls.verify_message}); for a private CA, set `ca_file`"
        if tls:
            return f"failed the TLS handshake ({tls.reason}); try http://, or set `cert_file` if it asks for one"
        if isinstance(error, httpx.ProxyError):
            return f"cannot be reached through the proxy ({cause}); check `proxy`, HTTPS_PROXY and NO_PROXY"
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.InvalidURL | UnicodeError):
            cause = re.sub(r"\[Errno -?\d+\] ", "", cause)
            return f"is unreachable ({cause}); check the address, that it is running, and any tunnel or proxy"
        if isinstance(error, TimeoutError | httpx.TimeoutException):
            return f"timed out after {self._timeout_s:g} s; ask for less, or raise `timeout_seconds` for the source"
        return f"broke off its answer ({cause}); try again, and check that the port speaks HTTP, not gRPC"

    def redact(self, text: str) -> str:
        """Some gateways repeat the credentials that they refuse."""
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return one_line(text.strip(), 300)

    def _on_refusal(self, said: str, heard: str) -> str:
        if re.search("org id|tenant", said, re.IGNORECASE):
            return f"wants a tenant that it knows ({heard}); set `tenant` for the source, or AGENTTOP_TENANT"
        if self._has_credentials:
            return f"refused the credentials ({heard}); check that they are current and have the right scope"
        return f"needs credentials ({heard}); set `token_env` or `username` for the source, or AGENTTOP_TOKEN"

    def _quote(self, reply: Reply) -> str:
        text = "" if reply.is_html else reply.body[:4000].decode(errors="replace")
        message = _JSON_MESSAGE.search(text)
        return self.redact(message[1] if message else text)

    def _redirect_target(self, reply: Reply) -> str:
        """Without the query, where login pages keep tokens."""
        try:
            target = httpx.URL(str(self._address)).join(reply.headers.get("location", "").partition("?")[0])
            return self.redact(str(Address.parse(str(target))))
        except (ValueError, httpx.InvalidURL):
            return "an invalid address"


def tls_cause(error: BaseException | None) -> ssl.SSLError | None:
    while error is not None and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    return error
