"""A trace as compressed bytes, and back. The store keeps these, so their layout is a promise."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec
import zstandard
from msgspec import Struct
from msgspec.structs import replace

from agenttop.model.assembly import assemble
from agenttop.model.span import Origin, Span
from agenttop.model.trace import Trace

_INTEGERS = range(-(2**63), 2**64)


class _Packed(Struct, frozen=True):
    # As they were recorded, so that a later version can repair them in its own way.
    spans: Sequence[Span]
    # What its source said of the trace, which the spans do not show.
    warnings: tuple[str, ...] = ()
    partial: bool = False
    url: str | None = None


_DECODER = msgspec.msgpack.Decoder(_Packed)


def pack(trace: Trace) -> bytes:
    packed = _Packed(trace.as_recorded() if trace.recorded else trace.spans, url=trace.url)
    if trace.warnings or not trace.complete:
        again = assemble(packed.spans)
        told = tuple(warning for warning in trace.warnings if warning not in again.warnings)
        packed = replace(packed, warnings=told, partial=again.complete and not trace.complete)
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(encoded(msgspec.msgpack.encode, packed))


def unpack(copies: Iterable[bytes], correct_skew: bool) -> Trace:
    """One trace from one or more copies of it, oldest first. Of a span that several hold, the newest counts."""
    spans: list[Span] = []
    warnings: dict[str, None] = {}
    origins: dict[bytes, Origin] = {}
    partial, url = True, None
    for data in copies:
        packed = _DECODER.decode(zstandard.decompress(data))
        renewed = {(span.span_id, span.start_ns) for span in packed.spans}
        spans = [span for span in spans if (span.span_id, span.start_ns) not in renewed]
        if not spans:
            warnings.clear()  # What was wrong with an earlier source no longer matters.
        for span in packed.spans:
            spans.append(replace(span, origin=origins.setdefault(msgspec.msgpack.encode(span.origin), span.origin)))
        warnings.update(dict.fromkeys(packed.warnings))
        partial, url = partial and packed.partial, packed.url or url
    trace = assemble(spans, correct_skew=correct_skew, warnings=list(warnings))
    return replace(trace, complete=trace.complete and not partial, url=url)


def encoded(encode: Callable[[Any], bytes], value: object) -> bytes:
    """JSON text can spell what neither UTF-8 nor MessagePack can hold: half a surrogate pair, or a huge integer."""
    try:
        return encode(value)
    except (UnicodeEncodeError, OverflowError):
        return encode(_storable(msgspec.to_builtins(value, builtin_types=(bytes,))))


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {_storable(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(item) for item in value]
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return str(value) if isinstance(value, int) and value not in _INTEGERS else value
