"""A server's answer, read whole."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx
from msgspec import Struct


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

    @property
    def is_transient(self) -> bool:
        return self.status in (429, 500, 502, 503, 504)

    @property
    def retry_after_s(self) -> float:
        value = self.headers.get("retry-after", "0")
        with suppress(ValueError):
            return max(0.0, float(value))
        with suppress(ValueError, OverflowError):
            return parsedate_to_datetime(value).timestamp() - time.time()
        return 0.0
