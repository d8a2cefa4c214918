from hypothesis import given
from hypothesis import strategies as st

from agenttop.model.log_join import LogJoiner, join_logs
from agenttop.model.log_turns import turns_without_spans
from agenttop.model.logs import LogRecord
from agenttop.model.span import Origin
from tests.support import at, span

SESSION = {"session.id": "s"}


def log(name, ms, attributes=None, within=None):
    return LogRecord(name, at(ms), attributes or {}, within and within.trace_id, within and within.span_id)


def events_by_span(spans):
    return {one.name: [event.name for event in one.events] for one in spans if one.events}


ROOT = span("root", 0, 9000, None, SESSION)
FIRST = span("first", 100, 1000, ROOT, SESSION | {"request_id": "r1"})
TOOL = span("tool", 1000, 2000, ROOT, SESSION | {"tool_use_id": "c1"})
SECOND = span("second", 2000, 3000, ROOT, SESSION)
LOGS = [
    log("by span", 50, SESSION, ROOT),
    log("by response", 1001, {"request_id": "r1"}, ROOT),
    log("by call", 2001, {"tool_use_id": "c1", "request_id": "r1"}, ROOT),
    log("by time", 2990, SESSION),
]
JOINED = {"root": ["by span"], "first": ["by response"], "tool": ["by call"], "second": ["by time"]}


def test_a_record_joins_by_its_call_then_by_its_span_then_by_conversation_and_time():
    spans, unjoined = join_logs([ROOT, FIRST, TOOL, SECOND], LOGS)

    assert (events_by_span(spans), unjoined) == (JOINED, [])


@given(st.lists(st.integers(0, 3), min_size=4, max_size=4))
def test_a_record_may_come_before_or_after_its_span(batches):
    """Spans come as they end. A record that names the root for want of a better span comes before the root does."""
    joiner, latest = LogJoiner(), {}
    for number, arriving in enumerate([FIRST, TOOL, SECOND, ROOT]):
        joined = joiner.join(
            [arriving], [record for record, batch in zip(LOGS, batches, strict=True) if batch == number]
        )
        latest |= {one.name: one for one in (*joined.spans, *joined.amended)}

    assert events_by_span(latest.values()) == JOINED


def test_a_record_that_is_sent_twice_joins_once():
    once, _ = join_logs([ROOT, FIRST, TOOL, SECOND], LOGS)

    assert join_logs(once, LOGS + LOGS)[0] == once


def test_a_reused_call_id_joins_only_the_run_that_was_there_at_the_time():
    early, late = (
        span(name, start, start + 100, None, {"call_id": "call_1"}) for name, start in (("a", 0), ("b", 5000))
    )

    spans, unjoined = join_logs(
        [early, late], [log("x", 5100, {"call_id": "call_1"}), log("y", 3000, {"call_id": "call_1"})]
    )

    assert (events_by_span(spans), [record.name for record in unjoined]) == ({"b": ["x"]}, ["y"])


def test_a_record_of_another_conversation_joins_nothing():
    assert join_logs([ROOT], [log("x", 10, {"session.id": "other"})])[0] == [ROOT]


def test_the_conversation_may_be_on_the_resource():
    alone = span("call", 0, 100, origin=Origin("cli", SESSION))

    assert events_by_span(join_logs([alone], [log("x", 99, SESSION)])[0]) == {"call": ["x"]}


def test_a_duration_tells_calls_apart_that_end_together():
    long, short = span("long", 0, 1001, None, SESSION), span("short", 800, 1000, None, SESSION)

    spans, _ = join_logs([long, short], [log("x", 1000, SESSION | {"duration_ms": "1000"})])

    assert events_by_span(spans) == {"long": ["x"]}


def test_the_joiner_forgets_the_oldest_records_and_spans():
    joiner = LogJoiner(waiting_bytes=25_000)
    joiner.join([FIRST], [log(str(number), 0, {"call_id": "never", "text": "x" * 10_000}) for number in range(5)])
    joiner.keep_latest(0)

    assert [record.name for record in joiner.waiting] == ["3", "4"]
    assert joiner.join([], [LOGS[1]]).amended == []


def test_a_conversation_with_no_spans_gets_one_for_each_turn():
    answer = SESSION | {"model": "m", "duration_ms": 500}
    logs = [log("x.user_prompt", 0, SESSION), log("x.api_request", 600, answer)]
    logs += [log("x.user_prompt", 5000, SESSION), log("x.api_request", 5700, answer)]

    turns = turns_without_spans(logs, [])

    assert [(turn.start_ns, turn.end_ns) for turn in turns] == [(at(0), at(600)), (at(5000), at(5700))]
    assert turns[0].trace_id != turns[1].trace_id
    assert turns_without_spans(logs, [ROOT]) == []


def test_an_ordinary_application_log_makes_no_turn():
    assert turns_without_spans([log("page.view", 0, SESSION | {"duration_ms": 5})], []) == []
