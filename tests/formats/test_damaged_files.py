import gzip
import json
import math

import pytest

from agenttop.config.limits import Limits
from agenttop.formats.decoder import Decoder
from agenttop.formats.framing.json_ends import is_cut_off
from tests.formats import samples
from tests.formats.samples import FILES, TEXTS, TRUTH, facts, otlp, otlp_span, read, rows

FIRST, SECOND = (line.encode() for line in samples.OTLP_LINES.splitlines(keepends=True))


@pytest.mark.parametrize(
    "bad", [b"not json", b"{broken", b'{"a": [', b'{"a":', FIRST[:90], b"\xff\xfe", b'{"level": 1}']
)
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_bad_line_costs_only_itself_and_is_counted(bad, place):
    parts = [FIRST, SECOND]
    parts.insert(place, b" " + bad + b"\n")
    decoded = read(b"".join(parts))
    assert (facts(decoded.spans), decoded.skipped) == (TRUTH, 1)
    assert f"line {place + 1}" in decoded.problems[0]


@pytest.mark.parametrize(
    "name",
    [
        "otlp lines",
        "otlp",
        "jaeger",
        "zipkin",
        "python console",
        "protobuf",
        "collector protobuf",
        "csv",
        "gzip members",
    ],
)
def test_a_file_cut_off_in_its_second_span_keeps_the_first(name):
    data = FILES[name]
    cut = data.find("café".encode())
    decoded = read(data[: cut if cut > 0 else -40])
    assert facts(decoded.spans) == TRUTH[:1]
    assert decoded.skipped >= 1


def test_half_a_span_is_never_salvaged():
    data = FILES["otlp"]
    assert facts(read(data[: data.rindex(b'"status"')]).spans) == TRUTH[:1]


def test_a_record_appended_to_half_a_line_is_kept():
    decoded = read(FIRST + FIRST[:70] + SECOND)
    assert (facts(decoded.spans), decoded.skipped) == (TRUTH, 1)


def test_one_corrupt_item_of_an_indented_array_costs_only_itself():
    first, second = rows(samples.zipkin)
    text = json.dumps([first, first | {"name": "BROKEN"}, second], indent=2).replace('"BROKEN"', "BROKEN")
    decoded = read(text.encode())
    assert (facts(decoded.spans), decoded.skipped) == (TRUTH, 1)


def test_log_lines_between_and_inside_console_spans_are_skipped():
    first, second = rows(samples.python_console)
    second = second.replace('    "kind"', 'WARNING from another thread\n    "kind"')
    decoded = read(f"[2026-09-21] starting {{up}}\n{first}INFO:httpx:200 OK\n{second}done".encode())
    assert facts(decoded.spans) == TRUTH
    assert decoded.problems[0].startswith("Skipped 3 lines that are not trace data")


def test_a_record_behind_a_log_prefix_is_read():
    assert facts(read(b"web-1 | " + FIRST + b"web-1 | " + SECOND).spans) == TRUTH


@pytest.mark.parametrize("bad", [{"name": "no ids"}, 7, None, otlp_span(*TRUTH[0]) | {"spanId": ""}])
def test_a_bad_span_costs_only_itself(bad):
    decoded = read(otlp(bad, *rows(otlp_span)))
    assert (facts(decoded.spans), decoded.skipped) == (TRUTH, 1)


def test_bad_bytes_and_lone_surrogates_in_a_string_become_replacement_marks():
    data = FILES["otlp"].replace(b"caf\xc3\xa9", b"caf\xc3").replace(b'"agent"', rb'"\ud83d\ude00 \ud83d \\ud83d"')
    assert [span.name for span in read(data).spans] == ["😀 \ufffd \\ud83d", "caf\ufffd"]


def test_protobuf_text_cut_inside_a_character_is_still_read():
    spans = read(FILES["protobuf"].replace(b"caf\xc3\xa9", b"cafe\xc3")).spans
    assert [span.name for span in spans] == ["agent", "cafe\ufffd"]


def test_nan_is_kept_as_a_value_and_is_no_time():
    first, second = rows(samples.signoz)
    spans = read([first | {"attributes": {"score": math.nan}}, second | {"duration_nano": math.nan}]).spans
    assert math.isnan(spans[0].attributes["score"])
    assert spans[1].end_ns == 0


@pytest.mark.parametrize("time", [-5, 10**30, "1e400", None, [1]])
def test_an_impossible_end_is_a_missing_one(time):
    assert samples.only_span(otlp(otlp_span(*TRUTH[0]) | {"endTimeUnixNano": time})).end_ns == 0


def test_garbage_after_compressed_data_keeps_what_came_before():
    decoded = read(gzip.compress(TEXTS["otlp lines"].encode()) + b"not gzip at all")
    assert (facts(decoded.spans), decoded.skipped) == (TRUTH, 1)


def test_a_console_span_may_start_on_an_unfinished_line():
    first, second = rows(samples.python_console)
    decoded = read(f"The weather in{first} Oslo is{second}".encode())
    assert (facts(decoded.spans), decoded.skipped) == (TRUTH, 2)


@pytest.mark.parametrize("separator", ["", " ", "\n"])
@pytest.mark.parametrize("indent", [None, 0, 2])
@pytest.mark.parametrize("size", [10, 9000, 1_100_000])
def test_records_of_any_size_and_layout_are_told_apart(separator, indent, size):
    padding = {"padding": ['é}{\\"', -1.5e-9, True] * (size // 25 + 1)}
    first, second = (json.dumps([row | padding], indent=indent) for row in rows(samples.zipkin))
    data, decoder = (first + separator + second).encode(), Decoder(Limits())
    spans = [span for start in range(0, len(data), 70_001) for span in decoder.feed(data[start : start + 70_001])]
    assert (facts(spans + decoder.finish()), decoder.problems) == (TRUTH, ())


def test_a_value_is_known_to_be_cut_off_wherever_it_stops():
    whole = json.dumps({"a": [1.5e-7, -12, True, False, None, 'é😀\\"\n'], "b": {}}, indent=1).encode()
    assert [size for size in range(1, len(whole) + 1) if not is_cut_off(whole[:size])] == [len(whole)]
    assert not is_cut_off(b'{"a": 1 "b": 2')


@pytest.mark.parametrize("name", ["python console", "node console"])
def test_console_output_copied_from_a_terminal_may_have_trailing_spaces(name):
    assert facts(read(TEXTS[name].replace("\n", "  \n").encode()).spans) == TRUTH
