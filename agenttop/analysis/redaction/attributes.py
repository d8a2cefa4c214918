"""Which attributes survive redaction. A key must be known, and its value must have the shape that the key promises."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache
from hashlib import sha256
from typing import Any, TypeAlias

from agenttop.config.settings import Settings
from agenttop.model.logs import CONVERSATION_KEYS, RESPONSE_ID_KEYS
from agenttop.model.span import Attributes
from agenttop.semantics.attributes import keys_of, number
from agenttop.semantics.calls import resources
from agenttop.semantics.dialects import phrases
from agenttop.semantics.dialects.keys import INVALID_ARGUMENT_FLAGS, Keys
from agenttop.semantics.dialects.kinds import PHASE_KEY
from agenttop.semantics.identity import SESSION_KEYS, USER_KEYS
from agenttop.semantics.related import NO_SESSION

# Gives what is left of a value, or None.
Filter: TypeAlias = Callable[[Any], Any]

_PSEUDONYM = re.compile(r"anon-[0-9a-f]{12}")
# An address, a URL, or the start of a key or a token.
SECRET = re.compile(r"[\w.+-]@[\w-]+\.|://|(?<![a-z0-9])(?:[spr]k[-_]|eyJ|AKIA|AIza|gh[pousr]_|xox[abp]-|hf_|Bearer )")
# ASCII only: in some languages a whole sentence has no spaces.
_WORD = re.compile(r'"?[\w.:/@+|=-]{1,200}"?', re.ASCII)
_NAME = re.compile(r'"?[\w.:/@+-]{1,100}( [\w.:/+-]{1,30}){0,3}"?')
_HOST = re.compile(r"(?:\w+://)?(?:[^/]*@)?([\w.-]{1,253}|\[?[\da-f:]+\]?)(?::\d+)?(?:[/?#].*)?", re.ASCII | re.DOTALL)
_ROUTE = re.compile(r"[\w/{}<>:*.-]{1,200}", re.ASCII)


def word(value: Any) -> Any:
    """A flag, a number, or one word such as a model's name. Of a list, only if all of it is."""
    if isinstance(value, list | tuple):
        return value if all(word(item) is not None for item in value) else None
    if isinstance(value, str):
        listed = value.strip('[]"').split('","') if value.startswith("[") else [value]
        return value if all(map(_WORD.fullmatch, listed)) and not SECRET.search(value) else None
    return value if isinstance(value, int | float) else None


def name(value: Any) -> Any:
    """Up to four words, such as an agent's role."""
    return value if isinstance(value, str) and _NAME.fullmatch(value) and not SECRET.search(value) else None


def _figure(value: Any) -> Any:
    return value if number(value) is not None else None


def _host(value: Any) -> Any:
    return found[1] if isinstance(value, str) and (found := _HOST.fullmatch(value)) else None


def _route(value: Any) -> Any:
    return value if isinstance(value, str) and _ROUTE.fullmatch(value) else None


def _model_path(value: Any) -> Any:
    """Any other path may name a person or a thing."""
    return found[1] if isinstance(value, str) and (found := phrases.MODEL_ENDPOINT.search(value)) else None


def _call_type(value: Any) -> Any:
    return phrases.LITELLM_REQUEST if str(value).startswith(phrases.LITELLM_REQUEST) else word(value)


def _flag(value: Any) -> Any:
    return value if str(value).lower() in ("true", "false") else None


def _error_class(value: Any) -> Any:
    found = isinstance(value, str) and re.fullmatch(r"[A-Za-z_][\w.]{0,100}|\d{3}", value, re.ASCII)
    return word(value) if found or type(value) is int else None


# By field of `Keys`. The keys of any other field hold content.
_BY_FIELD: dict[str, Filter] = {
    **dict.fromkeys(("kind", "model", "request_model", "provider", "response_id", "finish_reason"), word),
    **dict.fromkeys(("first_token_instant", "http_method", "tool_call_id", "decision", "hook", "failure_flag"), word),
    **dict.fromkeys(("server_latency", "input_tokens", "output_tokens", "first_token", "queue_seconds"), _figure),
    **dict.fromkeys(("prefill_seconds", "http_status", "resend_count", "exit_code"), _figure),
    **dict.fromkeys(("tool_name", "agent_name", "agent_span_name", "mcp_server"), name),
    "streamed": _flag,
    "http_path": _model_path,
}
_WORDS = """
    service.version service.namespace deployment.environment deployment.environment.name app.version version
    langfuse.release gen_ai.agent.version telemetry.sdk.name telemetry.sdk.language telemetry.sdk.version cloud.provider
    cloud.region db.system db.system.name db.namespace db.name db.operation db.operation.name rpc.system rpc.service
    rpc.method mcp.method.name gen_ai.data_source.id gen_ai.tool.type gen_ai.output.type event.kind source
    finish_reasons function_name
"""
_FIGURES = """
    attempt status_code server.port event.sequence rpc.grpc.status_code cost_usd loop_score gen_ai.request.temperature
    gen_ai.request.top_p
"""
_BY_KEY: dict[str, Filter] = {
    **dict.fromkeys((*_WORDS.split(), *RESPONSE_ID_KEYS, *INVALID_ARGUMENT_FLAGS, PHASE_KEY, resources.ACCESS), word),
    **dict.fromkeys((*_FIGURES.split(), resources.QUEUE_DEPTH), _figure),
    **dict.fromkeys(("error.type", "error_type", "exception.type"), _error_class),
    **dict.fromkeys(("error", "exception.escaped"), _flag),
    **dict.fromkeys(("service.name", resources.NAME), name),
    **dict.fromkeys(("server.address", "net.peer.name"), _host),
    "http.route": _route,
    "call_type": _call_type,
}
_OWN_PREFIX = "agenttop."
_MEASURE_KEY = re.compile(
    r"(?!.*(?:arg|param|metadata|input\.|output\.))[\w.]*(?:tokens|token_count|_ms|\.usage\.|\.cost\b)[\w.]*", re.ASCII
)
# These tell runs, processes or rows apart, so they get pseudonyms.
_ID_KEYS = frozenset(
    {*SESSION_KEYS, *USER_KEYS, *CONVERSATION_KEYS, "service.instance.id", "mcp.session.id", resources.KEY}
)


class AttributeFilter:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # The user's own rules must go on matching.
        self._kept = (*settings.redact.keep, *(key for rule in settings.rules for key in rule.attributes))
        self._filter_of = lru_cache(maxsize=4096)(self._choose)

    def apply(self, attributes: Attributes) -> dict[str, Any]:
        left = ((key, keep(value)) for key, value in attributes.items() if (keep := self._filter_of(key)))
        return {key: value for key, value in left if value is not None}

    def pseudonym(self, value: Any) -> str | None:
        """The same for one id under any key, in any file. A pseudonym is its own pseudonym."""
        if not isinstance(value, str | int) or not (text := str(value).strip('" ')):
            return None
        if _PSEUDONYM.fullmatch(text) or text.lower() in NO_SESSION:
            return text
        return "anon-" + sha256(f"{self._settings.redact.salt}\0{text}".encode(errors="replace")).hexdigest()[:12]

    def ids_in(self, attributes: Attributes) -> list[str]:
        return [str(attributes[key]).strip('" ') for key in _ID_KEYS.intersection(attributes)]

    def _choose(self, key: str) -> Filter | None:
        if any(fnmatchcase(key, pattern) for pattern in self._kept):
            return lambda value: value
        if key in _ID_KEYS:
            return self.pseudonym
        if key in _BY_KEY:
            return _BY_KEY[key]
        if key == self._settings.outcome.attribute or key.startswith(_OWN_PREFIX):
            return word
        known: Keys = keys_of({key: None})
        if found := next((keep for field, keep in _BY_FIELD.items() if getattr(known, field)), None):
            return found
        return _figure if _MEASURE_KEY.fullmatch(key) else None
