"""Named backends, and how to reach them."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta

from agenttop.config.section import Positive, Section

_VARIABLE_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Address(Section, frozen=True):
    """A server and a path prefix. It holds no credentials, so it is safe to print and to compare."""

    scheme: str
    host: str
    port: int
    prefix: str

    @classmethod
    def parse(cls, url: str) -> "Address":
        """Raises a ValueError that does not repeat the URL, which may hold a password."""
        try:
            parts = urlsplit(with_scheme(url))
            host, port = parts.hostname, parts.port
        except ValueError:
            raise ValueError("is not a valid URL; it should look like http://host:port") from None
        if parts.scheme not in _DEFAULT_PORTS or not host or not url.strip().isprintable() or " " in host:
            raise ValueError("is not an http:// or https:// URL")
        # With both @ and / in a password, a part of it passes for the host.
        is_a_host = port is not None or "." in host or ":" in host or "/@" in parts.path
        if "@" in parts.path + parts.query + parts.fragment and (parts.username is None or not is_a_host):
            raise ValueError("has an `@` after the host; in a password, write / ? and # as %2F %3F and %23")
        return cls(parts.scheme, host, port or _DEFAULT_PORTS[parts.scheme], parts.path.rstrip("/"))

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == _DEFAULT_PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{host}{port}{self.prefix}"


def with_scheme(url: str) -> str:
    return url.strip() if "://" in url else f"http://{url.strip()}"


class Connection(Section, frozen=True):
    """Keys that end in `_env` name the environment variable that holds a secret."""

    token_env: str | None = None
    username: str | None = None
    password_env: str | None = None
    headers: dict[str, str] = {}
    headers_env: dict[str, str] = {}
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    proxy: str | None = None
    timeout_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 30
    retries: Annotated[int, Meta(ge=0, le=20)] = 3
    answer_mb: Positive = 1024

    def __post_init__(self) -> None:
        variables = {"token_env": self.token_env, "password_env": self.password_env}
        variables |= {f"headers_env.{header}": name for header, name in self.headers_env.items()}
        for key, name in variables.items():
            if name is not None and not _VARIABLE_NAME.fullmatch(name):
                raise ValueError(f"`{key}` must be the name of an environment variable, without `$`, not its value")
        if not all(map(HEADER_NAME.fullmatch, (*self.headers, *self.headers_env))):
            raise ValueError("a header name may hold no spaces or colons")
        if self.token_env and self.username:
            raise ValueError("choose `token_env` (bearer) or `username` and `password_env` (basic), not both")
        if self.password_env and not self.username:
            raise ValueError("`password_env` needs a `username`")
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs a `cert_file`")
        _check_url("proxy", self.proxy)


class SourceSettings(Connection, frozen=True):
    jaeger: str | None = None
    tempo: str | None = None
    tenant: str | int | None = None
    # Where a browser shows a trace, if not at the address above. `{trace_id}` stands for its id.
    trace_url: str | None = None

    def __post_init__(self) -> None:
        if (self.jaeger is None) == (self.tempo is None):
            raise ValueError('a source needs exactly one of `jaeger = "URL"` and `tempo = "URL"`')
        _check_url("jaeger", self.jaeger)
        _check_url("tempo", self.tempo)
        _check_url("trace_url", self.trace_url and self.trace_url.partition("?")[0])
        if self.trace_url is not None and (
            "{trace_id}" not in self.trace_url or "@" in urlsplit(self.trace_url).netloc
        ):
            raise ValueError("`trace_url` must hold {trace_id}, and no user or password: reports print it")
        super().__post_init__()

    @property
    def url(self) -> str:
        """As written, perhaps with a password. Print `address` instead."""
        return self.jaeger or self.tempo or ""

    @property
    def address(self) -> Address:
        return Address.parse(self.url)


def _check_url(key: str, url: str | None) -> None:
    if url is not None:
        try:
            Address.parse(url)
        except ValueError as error:
            raise ValueError(f"`{key}` {error}") from None
