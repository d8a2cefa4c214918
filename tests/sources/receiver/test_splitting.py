"""Dividing a request by trace must change none of its spans."""

import json

import pytest

from agenttop.config.limits import Limits
from agenttop.config.settings import Settings
from agenttop.formats.otlp.encoding import encode_otlp_json, encode_otlp_protobuf
from agenttop.model.assembly import spans_by_trace
from agenttop.model.span import Origin
from agenttop.sources.files.load import load_spans
from agenttop.sources.receiver.splitting import split_request
from tests.support import RECORDED, span

ENCODINGS = pytest.mark.parametrize(("encode", "is_json"), [(encode_otlp_json, True), (encode_otlp_protobuf, False)])


@ENCODINGS
def test_each_part_holds_the_spans_of_its_trace_and_knows_whether_the_root_is_among_them(encode, is_json):
    spans = load_spans(sorted(RECORDED.glob("*/loop.otlp.json")), Settings()).spans
    rootless = spans[0].trace_id
    spans = [each for each in spans if each.parent_id or each.trace_id != rootless]

    split = split_request(encode(spans), is_json, Limits())

    assert {part.trace_id: part.spans() for part in split.parts} == spans_by_trace(spans)
    assert [part.trace_id for part in split.parts if not part.has_root] == [rootless]
    assert sum(part.span_count for part in split.parts) == len(spans)
    assert (split.sender.service, split.latest_end_ns) == (spans[0].origin.service, max(each.end_ns for each in spans))


@ENCODINGS
def test_a_huge_resource_is_not_copied_for_each_of_many_traces(encode, is_json):
    origin = Origin("", {"blob": "x" * 100_000})
    spans = [span("work", 0, 1, trace_id=f"{number:032x}", origin=origin) for number in range(1, 100)]

    assert split_request(encode(spans), is_json, Limits()) is None


def test_a_span_that_may_be_nested_too_deep_is_left_for_the_decoder_to_reject():
    deep = json.loads("[" * 9 + "]" * 9)

    assert split_request(encode_otlp_json([span("work", 0, 1, None, {"deep": deep})]), True, Limits(nesting=8)) is None
