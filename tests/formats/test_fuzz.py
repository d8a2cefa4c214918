"""Whatever the input, the outcome is sound traces or an InputError."""

import json
import math
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from agenttop.config.limits import Limits
from agenttop.formats.decoder import Decoder
from agenttop.formats.otlp.encoding import encode_otlp_json, encode_otlp_protobuf
from agenttop.formats.otlp.json_reader import decode_otlp_json
from agenttop.formats.otlp.protobuf_reader import decode_otlp_protobuf
from agenttop.model.errors import InputError
from tests.formats.samples import DOCUMENTS, FILES, T0
from tests.support import group_traces

NASTY_VALUES = [
    *(None, True, 0, -1, 1.5, math.nan, math.inf, 1e308, 2**63, 2**64, -(10**40), 10**400, T0),
    *("", " ", "x", "\ud800", "\0", "1e99", "²", "9" * 5000, "9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00+01:00"),
    *("{", "[" * 2000, '{"a": NaN}', "AAAAAAAAAAA=", "-+_/AAAAAAA=", "LLM", "GENERATION", "1.2.3s", "FOLLOWS_FROM"),
    *([], {}, [[]], [{}], [None], [1, 2], [10**400, 1], {"low": -1, "high": -1}, {"seconds": "x"}, {"values": 1}),
    *({"intValue": "1e99"}, {"doubleValue": 10**400}, {"doubleValue": []}, {"bytesValue": "é"}, {"arrayValue": 1}),
    [{"key": "k", "type": "float64", "value": 10**400, "name": [], "fields": 3, "timestamp": {}}],
]
FIELD_NAMES = [
    *("attributes", "tags", "events", "logs", "links", "references", "kind", "status", "resource", "scope", "spans"),
    *("children", "duration", "metadata", "usage", "usageDetails", "annotations", "warnings", "process", "run_type"),
    *("inputs", "error", "droppedAttributesCount", "Events.Name", "parent_ids"),
]
NASTY_BYTES = [
    b"",
    b"\n",
    b"\r",
    b"\0",
    b'"',
    b"\\",
    b"{",
    b"}",
    b"[",
    b",",
    b"\xff",
    b"\n{\n",
    b"\\ud800",
    b"\xff" * 12,
]


def check(data, piece=1 << 20):
    for decode_request in (decode_otlp_json, decode_otlp_protobuf):
        with suppress(InputError):
            check_spans(decode_request(data, Limits()).spans)
    with suppress(InputError):
        decoder = Decoder(Limits())
        spans = [span for start in range(0, len(data), piece) for span in decoder.feed(data[start : start + piece])]
        check_spans(spans + decoder.finish())


def check_spans(spans):
    for trace in group_traces(spans):
        assert all(0 <= span.start_ns <= span.end_ns and span.span_id for span in trace.spans)
        assert decode_otlp_json(encode_otlp_json(trace.spans), Limits()).skipped == 0
        assert len(decode_otlp_protobuf(encode_otlp_protobuf(trace.spans), Limits()).spans) == len(trace.spans)


def containers(document):
    found = [document]
    for container in found:
        members = container.values() if isinstance(container, dict) else container
        found += [member for member in members if isinstance(member, dict | list) and member]
    return found


@settings(max_examples=1500)
@given(st.sampled_from(list(DOCUMENTS)), st.randoms(use_true_random=True))
def test_documents_with_fields_of_the_wrong_type(name, random):
    document = json.loads(json.dumps(DOCUMENTS[name]))
    for target in random.choices(containers(document), k=random.randint(1, 6)):
        keys = random.choice([list(target), FIELD_NAMES]) if isinstance(target, dict) else range(len(target))
        target[random.choice(keys)] = random.choice(NASTY_VALUES)
    check(json.dumps(document, indent=random.choice([None, 1])).encode())


@settings(max_examples=1500)
@given(st.sampled_from(list(FILES)), st.randoms(use_true_random=True))
def test_files_with_damaged_bytes(name, random):
    data = bytearray(FILES[name])
    for _ in range(random.randint(1, 4)):
        start = random.randint(0, len(data))
        patch = random.choice([random.randbytes(1), random.choice(NASTY_BYTES)])
        data[start : start + random.choice([0, 1, 1, 9, 9999])] = patch
    check(bytes(data), random.choice([13, 1 << 20]))


@given(
    st.sampled_from([b"", b"\n", b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\0\0\0\x05\n", b"\xff\xfe", b'{"']), st.binary()
)
def test_arbitrary_bytes(magic, rest):
    check(magic + rest)
