import gzip
import json
import zlib

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from agenttop.config.limits import Limits
from agenttop.formats.framing.compression import decompress
from agenttop.formats.otlp.encoding import encode_otlp_json, encode_otlp_protobuf
from agenttop.formats.otlp.json_reader import decode_otlp_json
from agenttop.formats.otlp.protobuf_reader import decode_otlp_protobuf
from agenttop.model.errors import InputError, LimitError
from agenttop.model.span import Event, Link, Origin, Span, SpanKind, Status
from tests.formats.samples import TRUTH, facts, otlp, otlp_span, read

texts = st.text(max_size=6)
times = st.integers(0, 2**63 - 1)
scalars = (
    texts | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False) | st.binary() | st.none()
)
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=4)
attributes = st.dictionaries(texts, values, max_size=3)
trace_ids = st.integers(1, 2**128 - 1).map("{:032x}".format)
span_ids = st.integers(1, 2**64 - 1).map("{:016x}".format)
spans = st.builds(
    Span,
    trace_ids,
    span_ids,
    st.none() | span_ids,
    texts,
    times,
    times,
    attributes,
    st.sampled_from([Origin(), Origin("shop", {"service.name": "shop", "n": 1}, "lib", "1.0")]),
    st.sampled_from(SpanKind),
    st.sampled_from(Status),
    texts,
    st.lists(st.builds(Event, texts, times, attributes), max_size=1).map(tuple),
    st.lists(st.builds(Link, trace_ids, span_ids, attributes), max_size=1).map(tuple),
    st.integers(0, 9),
)


@given(st.lists(spans, max_size=2))
def test_encoding_loses_nothing(written):
    as_json = encode_otlp_json(written)
    assert decode_otlp_json(as_json, Limits()).spans == written
    assert decode_otlp_protobuf(encode_otlp_protobuf(written), Limits()).spans == written
    # Another envelope takes the lenient path, which must agree with the fast one.
    assert read(b'{"result":' + as_json + b"}").spans == written


def test_ids_that_are_not_hex_keep_their_tree_in_protobuf():
    written = [Span("run", "root", None, "a", 1, 2), Span("run", "leaf", "root", "b", 1, 2)]
    root, leaf = decode_otlp_protobuf(encode_otlp_protobuf(written), Limits()).spans
    assert (leaf.trace_id, leaf.parent_id) == (root.trace_id, root.span_id)


def test_a_request_counts_its_rejected_spans():
    decoded = decode_otlp_json(json.dumps(otlp(otlp_span(*TRUTH[0]), {"name": "no ids"})).encode(), Limits())
    assert (facts(decoded.spans), decoded.skipped) == (TRUTH[:1], 1)


@pytest.mark.parametrize("body", [b"{", b"[]", b'{"resourceSpans": 5}'])
@pytest.mark.parametrize("decode_request", [decode_otlp_json, decode_otlp_protobuf])
def test_an_undecodable_request_is_refused(decode_request, body):
    with pytest.raises(InputError):
        decode_request(body, Limits())


@pytest.mark.parametrize(
    ("method", "compress"),
    [
        ("gzip", gzip.compress),
        ("deflate", zlib.compress),
        ("deflate", lambda data: zlib.compress(data, wbits=-15)),
        ("zstd", zstandard.compress),
    ],
)
def test_decompression_is_whole_and_bounded(method, compress):
    data = bytes(range(256)) * 40
    assert decompress(compress(data), method, len(data)) == data
    with pytest.raises(LimitError, match=r"limits\.request_mb"):
        decompress(compress(data), method, len(data) - 1)
    with pytest.raises(InputError, match="cut off"):
        decompress(compress(data)[:-5], method, len(data))
