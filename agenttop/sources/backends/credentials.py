"""The headers and certificates that identify us to one server."""

import os
import ssl
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import httpx

from agenttop.config.sources import Connection, with_scheme
from agenttop.model.errors import InputError
from agenttop.sources.files.paths import reason


def request_headers(url: str, connection: Connection, server: str) -> dict[str, str]:
    """Names are lower-cased, so that a later one replaces an earlier."""
    headers = {}
    parts = urlsplit(with_scheme(url))
    if parts.username is not None:
        headers["authorization"] = _basic(unquote(parts.username), unquote(parts.password or ""))
    elif connection.token_env:
        token = _secret(connection.token_env, "token_env", server)
        headers["authorization"] = f"Bearer {token.removeprefix('Bearer ')}"
    elif connection.username:
        password = _secret(connection.password_env, "password_env", server) if connection.password_env else ""
        headers["authorization"] = _basic(connection.username, password)
    headers |= {name.lower(): value.strip() for name, value in connection.headers.items()}
    for name, variable in connection.headers_env.items():
        headers[name.lower()] = _secret(variable, f"headers_env.{name}", server)
    return headers


def secrets_in(headers: Mapping[str, str]) -> list[str]:
    """What must not be printed, longest first. Very short values would blot out ordinary words."""
    secrets = [value.rpartition(" ")[2] for value in headers.values()]
    scheme, _, encoded = headers.get("authorization", "").partition(" ")
    if scheme == "Basic":
        with suppress(ValueError):
            secrets.append(b64decode(encoded).decode().partition(":")[2])
    return sorted((secret for secret in secrets if len(secret) > 3), key=len, reverse=True)


def tls_context(connection: Connection, server: str) -> ssl.SSLContext:
    files = "SSL_CERT_FILE or SSL_CERT_DIR"
    try:
        context = httpx.create_ssl_context()
        context.load_default_certs()
        if connection.ca_file:
            files = f"`ca_file` {connection.ca_file}"
            context.load_verify_locations(connection.ca_file)
        if connection.cert_file:
            key = f" with `key_file` {connection.key_file}" if connection.key_file else ""
            files = f"`cert_file` {connection.cert_file}{key}"
            context.load_cert_chain(connection.cert_file, connection.key_file)
    except (OSError, ValueError) as error:
        cause = "not a usable PEM file" if isinstance(error, ssl.SSLError) else reason(error)
        raise InputError(f"{server}: cannot load {files}: {cause}") from None
    return context


def _basic(username: str, password: str) -> str:
    return "Basic " + b64encode(f"{username}:{password}".encode(errors="surrogateescape")).decode()


def _secret(variable: str, key: str, server: str) -> str:
    if value := os.environ.get(variable, "").strip():
        return value
    # A name in another style may be the secret itself, pasted in the wrong place.
    named = f"${variable}" if variable.isupper() else "the environment variable"
    raise InputError(f"{server}: set {named} that `{key}` names; it is empty or not exported")
