import base64
import json

import pytest

from agenttop.formats.times import instant, length
from agenttop.model.errors import InputError
from agenttop.model.span import Event, Link, SpanKind, Status
from tests.formats import samples
from tests.formats.samples import CHILD, ROOT, T0, TRACE, TRUTH, S, iso, jaeger, only_span, read
from tests.support import reports_of

OTHER_TRACE = "1" * 32
ROW = {"trace_id": TRACE, "span_id": ROOT, "name": "step", "start_time": iso(T0), "end_time": iso(T0 + S)}


@pytest.mark.parametrize(
    "written",
    [
        *(1_790_000_000.25, "1790000000.25", 1_790_000_000_250, 1_790_000_000_250_000, "1790000000250000000"),
        *("2026-09-21T14:13:20.25Z", "2026-09-21 14:13:20.250000000", "2026-09-21 14:13:20.25 UTC"),
        *("2026-09-21T16:13:20,25+02:00", "2026-09-21 09:13:20.25 -0500 EST", "2026-09-21 14:13:20.25+00"),
        *([1_790_000_000, 250_000_000], {"seconds": "1790000000", "nanos": 250_000_000}),
    ],
)
def test_every_spelling_of_an_instant_is_exact(written):
    assert instant(written) == T0 + S // 4


@pytest.mark.parametrize("written", ["1.5s", "1500 ms", "1500000us", "0:00:01.5", [1, 500_000_000], 1500])
def test_every_spelling_of_a_duration_is_exact(written):
    assert length(written, 10**6) == 3 * S // 2


def test_a_guessed_unit_is_reported():
    decoded = read([{"span_id": ROOT, "start": iso(T0), "duration": 1500}])
    assert decoded.spans[0].duration_ns == 3 * S // 2
    assert "`duration` as milliseconds" in decoded.problems[0]


def test_an_ambiguous_date_is_refused_by_name():
    with pytest.raises(InputError, match=r"01/02/2026.*ISO 8601"):
        read([ROW | {"start_time": "01/02/2026 10:00"}])


def test_tempos_base64_ids_and_enum_names_are_understood():
    def encoded(hex_id):
        return base64.b64encode(bytes.fromhex(hex_id)).decode()

    fields = {"traceId": encoded(TRACE), "spanId": encoded(CHILD), "parentSpanId": encoded(ROOT)}
    fields |= {"kind": "SPAN_KIND_CLIENT", "status": {"code": "STATUS_CODE_ERROR"}}
    span = only_span({"batches": samples.otlp(samples.otlp_span(*TRUTH[1]) | fields)["resourceSpans"]})
    assert (span.trace_id, span.span_id, span.parent_id) == (TRACE, CHILD, ROOT)
    assert (span.kind, span.status, span.attributes) == (SpanKind.CLIENT, Status.ERROR, {"n": 7})
    assert (span.origin.service, span.origin.scope) == ("shop", "lib")


def with_references(*references, tags=()):
    listed = [{"refType": kind, "traceID": trace, "spanID": span} for kind, trace, span in references]
    child = samples.jaeger_span(*TRUTH[1]) | {"references": listed, "tags": list(tags)}
    return read(jaeger(samples.jaeger_span(*TRUTH[0]), child)).spans[1]


def test_jaeger_links_are_not_parents():
    span = with_references(("FOLLOWS_FROM", TRACE, "a"), ("CHILD_OF", OTHER_TRACE, "b"), ("CHILD_OF", TRACE, ROOT))
    assert span.parent_id == ROOT
    assert span.links == (Link(TRACE, "a".zfill(16)), Link(OTHER_TRACE, "b".zfill(16)))
    assert with_references(("CHILD_OF", OTHER_TRACE, ROOT)).parent_id is None
    assert with_references(("FOLLOWS_FROM", OTHER_TRACE, ROOT)).parent_id is None


def test_a_lone_follows_from_is_the_parent_except_for_a_consumer():
    assert with_references(("FOLLOWS_FROM", TRACE, ROOT)).parent_id == ROOT
    consumer = [{"key": "span.kind", "type": "string", "value": "consumer"}]
    assert with_references(("FOLLOWS_FROM", TRACE, ROOT), tags=consumer).parent_id is None


def test_jaeger_tags_become_the_fields_they_stand_for():
    written = {"span.kind": "client", "otel.status_code": "ERROR", "otel.status_description": "late"}
    tags = [
        {"key": key, "type": "string", "value": value} for key, value in (written | {"otel.scope.name": "lib"}).items()
    ]
    tags += [{"key": "big", "type": "int64", "value": str(2**60)}, {"key": "rate", "type": "float64", "value": 1}]
    logs = [{"timestamp": T0 // 1000, "fields": [{"key": "event", "value": "retry"}, {"key": "n", "value": 2}]}]
    span = only_span(jaeger(samples.jaeger_span(*TRUTH[0]) | {"tags": tags, "logs": logs}))
    assert (span.kind, span.status, span.status_message) == (SpanKind.CLIENT, Status.ERROR, "late")
    assert (span.origin.service, span.origin.scope) == ("shop", "lib")
    assert repr(span.attributes) == repr({"big": 2**60, "rate": 1.0})
    assert span.events == (Event("retry", T0, {"n": 2}),)


@pytest.mark.parametrize("value", ['retry|{"n":2}|0', '"retry":{"n":2}', '{"retry": {"n": 2}}'])
def test_zipkin_annotations_become_events(value):
    row = samples.zipkin(*TRUTH[0]) | {"annotations": [{"timestamp": T0 // 1000, "value": value}]}
    assert only_span([row]).events == (Event("retry", T0, {"n": 2}),)


@pytest.mark.parametrize(
    "figures",
    [
        {"usageDetails": {"input": 49, "output": 40}, "costDetails": {"total": 0.5}},
        {"usage": {"input": 49, "output": 40, "unit": "TOKENS"}, "calculatedTotalCost": 0.5},
        {"promptTokens": 49, "completionTokens": 40, "usageDetails": {}, "totalCost": 0.5},
    ],
)
def test_langfuse_fields_become_its_sdks_attributes(figures):
    row = samples.observation(*TRUTH[0]) | {"type": "GENERATION", "model": "gpt-4o", "completionStartTime": iso(T0)}
    span = only_span({"trace": {"id": TRACE, "sessionId": "s1"}, "observations": [row | figures]})
    assert {key.removeprefix("langfuse.observation."): value for key, value in span.attributes.items()} == {
        "type": "generation",
        "model.name": "gpt-4o",
        "level": "DEFAULT",
        "completion_start_time": iso(T0),
        "usage_details": {"input": 49, "output": 40},
        "cost_details": {"total": 0.5},
        "session.id": "s1",
    }


def test_langfuses_zeros_are_unknown():
    row = samples.observation(*TRUTH[0]) | {"usageDetails": {"input": 0}, "totalCost": 0, "promptTokens": 0}
    assert not [key for key in only_span([row]).attributes if key.endswith("_details")]


@pytest.mark.parametrize(
    "columns",
    [
        {"attributes": {"llm": {"token_count": {"prompt": 5}}, "tool": {"arguments": {"city": "Oslo"}}}},
        {"attributes.llm.token_count.prompt": 5, "attributes.tool.arguments": {"city": "Oslo"}, "attributes.x": None},
        {"SpanAttributes": json.dumps({"llm.token_count.prompt": 5, "tool.arguments": {"city": "Oslo"}})},
        {"llm.token_count.prompt": 5, "tags": [{"key": "tool.arguments", "value": {"city": "Oslo"}}]},
    ],
)
def test_attributes_get_dotted_keys_and_arguments_stay_whole(columns):
    assert only_span([ROW | columns]).attributes == {"llm.token_count.prompt": 5, "tool.arguments": {"city": "Oslo"}}


def test_phoenix_rows_are_openinference_again():
    messages = [{"message": {"role": "user"}}]
    assert only_span([ROW | {"span_kind": "LLM", "attributes.llm.input_messages": messages}]).attributes == {
        "openinference.span.kind": "LLM",
        "llm.input_messages.0.message.role": "user",
    }


def test_a_langsmith_run_says_what_it_did_in_openinference():
    run = {"id": "r1", "parent_run_id": None, "name": "ChatOpenAI", "run_type": "llm", "start_time": iso(T0, zone="")}
    run |= {"end_time": iso(T0 + S), "first_token_time": iso(T0 + S // 4), "prompt_tokens": 12, "completion_tokens": 3}
    run |= {"inputs": {"q": {"text": "hi"}}, "extra": {"metadata": {"ls_model_name": "gpt-4o"}}}
    expected = {
        "openinference.span.kind": "LLM",
        "llm.model_name": "gpt-4o",
        "llm.token_count.prompt": 12,
        "llm.token_count.completion": 3,
        "input.value": {"q": {"text": "hi"}},
        "gen_ai.response.time_to_first_chunk": 0.25,
    }
    attributes = only_span(run).attributes
    assert {key: attributes.get(key) for key in expected} == expected


def test_clickhouse_event_columns_are_joined():
    columns = {"Events.Name": ["retry"], "Events.Timestamp": [iso(T0, " ", "")], "Events.Attributes": [{"n": "2"}]}
    assert only_span([samples.clickhouse(*TRUTH[0]) | columns]).events == (Event("retry", T0, {"n": "2"}),)


def test_nodes_console_output_keeps_strings_and_counts_kinds_from_zero():
    span = only_span(samples.node_console(*TRUTH[0]).encode())
    assert (span.attributes, span.kind, span.origin.service) == ({"note": "it's: one\ntwo"}, SpanKind.CLIENT, "shop")


def test_a_tree_without_ids_is_given_them():
    leaf = {"name": "leaf", "start": iso(T0), "duration_ms": 5}
    root, first, second = read({"name": "root", "start": iso(T0), "duration_ms": 9, "children": [leaf, leaf]}).spans
    assert first.parent_id == second.parent_id == root.span_id
    assert first.span_id != second.span_id
    assert first.trace_id == root.trace_id


def test_a_log_line_that_names_a_span_is_no_span():
    log = {"timestamp": iso(T0), "name": "app", "level": "info", "duration_ms": 4, "trace_id": TRACE, "span_id": CHILD}
    decoded = read(samples.lines([log, ROW]).encode())
    assert ([span.name for span in decoded.spans], decoded.skipped) == (["step"], 1)


@pytest.mark.parametrize("cells", [',"1,250.5","12,000"', ";1.250,5;12 000", ";1250,5;12000"])
def test_a_spreadsheets_numbers_are_read(cells):
    header = cells[0].join(["Span ID", "Start Time", "Duration (ms)", "tokens"])
    span = only_span(f"Exported today\n{header}\n{ROOT}{cells[0]}{iso(T0)}{cells}\n".encode())
    assert (span.duration_ns, span.attributes) == (1_250_500_000, {"tokens": 12000})


def test_rows_with_a_length_but_no_start_are_refused():
    with pytest.raises(InputError, match="no field for its start"):
        read([{"span_id": ROOT, "name": "step", "duration_ms": 5}])


@pytest.mark.parametrize(
    ("start", "unit"), [({"timestamp": T0 // S}, "seconds"), ({"start_ms": T0 // 10**6}, "milliseconds")]
)
def test_a_unit_borrowed_from_the_start_is_reported(start, unit):
    assert f"`duration` as {unit}" in read([{"id": "a", "name": "run", "duration": 12500} | start]).problems[0]


@pytest.mark.parametrize(
    "body",
    [
        {"data": None, "errors": [{"code": 404, "msg": "trace not found"}]},
        {"error": {"httpCode": 404, "message": "trace not found"}},
    ],
)
def test_a_saved_error_shows_its_own_message(body):
    with pytest.raises(InputError, match=r"error from a server.*trace not found"):
        read(body)


@pytest.mark.parametrize(
    "respell", [str.upper, str.title, lambda name: name.replace(".", "_"), lambda name: name.title().replace(".", " ")]
)
@pytest.mark.parametrize(
    "columns",
    [
        {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 1000},
        {"ai.operationId": "ai.streamText.doStream", "ai.model.id": "gpt-4o", "ai.usage.inputTokens": 1000},
        {"run_type": "llm", "model": "gpt-4o", "prompt_tokens": 1000},
    ],
)
def test_the_case_and_dots_of_a_header_do_not_lose_the_cost(tmp_path, respell, columns):
    row = {"trace_id": "a" * 32, "span_id": "b" * 16, "start_ms": 1_790_000_000_000, "duration_ms": 5} | columns
    path = tmp_path / "spans.csv"
    path.write_text(f"{','.join(map(respell, row))}\n{','.join(map(str, row.values()))}\n")
    assert reports_of(path)[0]["cost_usd"] == pytest.approx(0.0025)


def test_a_column_of_the_users_own_keeps_its_spelling():
    table = b"span_id,start_ms,Gen_AI.Request.Temperature,App.Tenant\nab,1790000000000,1,acme\n"
    assert read(table).spans[0].attributes == {"gen_ai.request.temperature": 1, "App.Tenant": "acme"}


def test_full_width_digits_are_numbers():
    table = "span_id,start_ms,duration_ms,tokens\nab,1790000000000,\uff15,\uff11\uff12\n"
    [only] = read(table.encode()).spans
    assert (only.duration_ns, only.attributes) == (5_000_000, {"tokens": 12})
