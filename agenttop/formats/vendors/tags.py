"""The fields of a span that Jaeger and Zipkin can hold only as tags, which are removed as they are read."""

from typing import Any

from agenttop.formats.values import status_code, text
from agenttop.model.span import Origin, Status


def take_scope(tags: dict[str, Any], origin: Origin) -> Origin:
    name = text(tags.pop("otel.scope.name", None)), text(tags.pop("otel.library.name", None))
    version = text(tags.pop("otel.scope.version", None)), text(tags.pop("otel.library.version", None))
    return (
        Origin(origin.service, origin.resource, name[0] or name[1], version[0] or version[1]) if any(name) else origin
    )


def status_from_tags(tags: dict[str, Any], *, failed: bool) -> tuple[Status, str]:
    """`failed` is what the format's own `error` tag says."""
    status = status_code(tags.pop("otel.status_code", None))
    message = text(tags.pop("otel.status_description", None))
    if not failed:
        return status, message
    error = tags.pop("error")
    return Status.ERROR, message or (error if isinstance(error, str) and error.lower() != "true" else "")
