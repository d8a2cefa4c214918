from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from agenttop.model.assembly import assemble
from agenttop.model.losses import BACKEND_WARNINGS
from agenttop.model.span import GAP_MARKER, Origin, Span, SpanKind
from agenttop.model.trace import NO_PARENT
from tests.support import MS, TRACE_ID, at, event, group_traces, span


def parents_of(trace):
    pairs = zip(trace.spans, trace.parents, strict=True)
    return {one.name: None if parent == NO_PARENT else trace.spans[parent].name for one, parent in pairs}


def times_of(trace):
    return {one.name: ((one.start_ns - at(0)) / MS, (one.end_ns - at(0)) / MS) for one in trace.spans}


def test_a_sound_trace_is_only_ordered():
    root = span("root", 0, 10)
    short, long = span("short", 0, 2, root), span("long", 0, 5, root)
    trace = assemble([short, long, root])
    assert (trace.spans, trace.parents) == ([root, long, short], [NO_PARENT, 0, 0])
    assert (trace.complete, trace.warnings, trace.recorded) == (True, (), {})


def test_traces_come_in_start_order():
    traces = group_traces([span("late", 5, 6, trace_id="a"), span("early", 1, 9, trace_id="b")])
    assert [trace.trace_id for trace in traces] == ["b", "a"]


def test_orphans_are_kept_and_the_trace_is_incomplete():
    trace = assemble([span("root", 0, 10), span("orphan", 1, 2, "missing")])
    assert (parents_of(trace), trace.complete) == ({"root": None, "orphan": None}, False)
    assert "parent of 1 span" in trace.warnings[0]


def test_a_cycle_is_broken_at_its_earliest_span():
    ring = [span("a", 1, 9, "c", span_id="a"), span("b", 2, 8, "a", span_id="b"), span("c", 3, 7, "b", span_id="c")]
    trace = assemble([*ring, span("tail", 0, 1, "c"), span("self", 20, 21, "s", span_id="s")])
    assert parents_of(trace) == {"a": None, "b": "a", "c": "b", "tail": "c", "self": None}
    assert "2 cycles" in trace.warnings[0]
    assert trace.recorded[1] == ring[0]


def test_copies_count_once_and_the_finished_one_wins():
    done = span("call", 0, 10, attributes={"tokens": 5})
    rounded = replace(done, start_ns=done.start_ns - 300, end_ns=done.end_ns - 300)
    trace = assemble([done, replace(done, end_ns=0, attributes={}), rounded, done])
    assert trace.spans == [done]
    assert "3 duplicate" in trace.warnings[0]


def test_different_spans_with_one_id_are_kept_with_their_own_children():
    twins = [span("first", 0, 10, span_id="x"), span("second", 20, 30, span_id="x")]
    trace = assemble([*twins, span("early", 1, 2, "x"), span("late", 21, 22, "x")])
    assert parents_of(trace) == {"first": None, "second": None, "early": "first", "late": "second"}
    assert "2 different spans share an id" in trace.warnings[0]


def test_a_shared_zipkin_span_is_a_server_under_its_client():
    root = span("root", 0, 100, origin=Origin("a"))
    client = span("client", 10, 90, root, span_id="x", kind=SpanKind.CLIENT, origin=Origin("a"))
    server = span("server", 20, 80, root, span_id="x", kind=SpanKind.SERVER, origin=Origin("b"))
    late_tags = Span(TRACE_ID, "x", None, "", 0, 0, {"rows": 3}, Origin("b"))
    trace = assemble([root, client, server, late_tags, span("query", 30, 40, "x", origin=Origin("b"))])
    assert parents_of(trace) == {"root": None, "client": "root", "server": "client", "query": "server"}
    assert trace.spans[2].attributes == {"rows": 3}


def test_a_span_with_no_usable_end_covers_its_children_and_events():
    root = replace(span("root", 0, 0), end_ns=0)
    backwards = span("backwards", 5, 1, root, events=(event("tick", 9),))
    trace = assemble([root, backwards, span("leaf", 6, 8, backwards)])
    assert times_of(trace) == {"root": (0, 9), "backwards": (5, 9), "leaf": (6, 8)}
    assert (trace.unfinished, trace.recorded) == ({0, 1}, {0: root, 1: backwards})
    assert [warning.split(" on ")[0] for warning in trace.warnings] == ["No end time", "An end before the start"]


def test_a_missing_start_does_not_stretch_the_trace_to_1970():
    root = span("root", 10, 50)
    ended = replace(span("ended", 0, 40, root), start_ns=0)
    only_length = replace(span("length", 0, 0, root), start_ns=0, end_ns=7 * MS)
    trace = assemble([root, ended, only_length, span("leaf", 30, 35, ended)])
    assert times_of(trace) == {"root": (10, 50), "length": (10, 17), "ended": (30, 40), "leaf": (30, 35)}
    assert "No start time on 2 spans" in trace.warnings[0]


def test_a_hand_made_trace_may_start_at_zero():
    assert assemble([Span("t", "a", None, "a", 0, 100)]).warnings == ()


def test_values_cut_short_and_dropped_attributes_are_reported():
    values = {"whole": '[{"role": "user", "content": "hi"}]', "cut": '[{"role": "user", "content": "h'}
    cut, dropped = assemble([span("call", 0, 1, attributes=values, dropped_attributes=4)]).warnings
    assert "1 attribute value, such as cut" in cut
    assert "dropped 4 attributes" in dropped


def test_only_news_from_jaeger_is_passed_on():
    remarks = ["invalid parent span IDs=1; skipping clock skew adjustment", "trace has more than 10 spans"]
    trace = assemble([span("call", 0, 1, attributes={BACKEND_WARNINGS: remarks})])
    assert trace.warnings == ("Jaeger says: trace has more than 10 spans",)


def test_a_very_deep_damaged_chain_is_assembled():
    depth = 20_000
    chain = [replace(span("s", n, 0, str((n - 1) % depth), span_id=str(n)), end_ns=0) for n in range(depth)]
    assert assemble(chain).spans[0].end_ns == at(depth - 1)


ids = st.sampled_from("abcde")
moments = st.sampled_from([0, 5 * MS, at(0), at(3), at(10), at(50)])
origins = st.sampled_from([Origin("x"), Origin("y")])
damaged_spans = st.builds(
    Span, st.just("t"), ids, st.none() | ids, st.sampled_from("pq"), moments, moments, origin=origins, kind=...
)


@settings(max_examples=300)
@given(st.lists(damaged_spans, min_size=1, max_size=9), st.randoms(use_true_random=True))
def test_any_damage_gives_a_sound_forest_whatever_the_order(spans, random):
    trace = assemble(spans)
    assert trace == assemble(random.sample(spans, len(spans)))
    assert {one.span_id for one in trace.spans} == {one.span_id for one in spans}
    assert trace.spans == sorted(trace.spans, key=lambda one: (one.start_ns, -one.end_ns, one.span_id))
    assert all(0 <= one.start_ns <= one.end_ns for one in trace.spans)
    for index in range(len(trace.spans)):
        for _ in trace.spans:
            index = trace.parents[index] if index != NO_PARENT else index
        assert index == NO_PARENT


def test_a_trace_with_no_times_at_all_is_not_shown_as_instant():
    trace = assemble([Span("t", "a", None, "a", 0, 0), Span("t", "b", "a", "b", 0, 0)])
    assert trace.unfinished == {0, 1}
    assert trace.warnings[0].startswith("No end time on 2 spans")


def test_the_gaps_that_an_export_added_are_dropped_unless_they_are_all_there_is():
    root = span("root", 0, 10)
    gap = span("unaccounted", 0, 10, root, {GAP_MARKER: True})
    assert assemble([root, gap]).spans == [root]
    assert assemble([gap]).spans == [gap]


def test_a_start_near_1970_in_a_dated_trace_counts_as_missing():
    root = span("root", 0, 5000)
    ended = replace(span("ended", 0, 3000, root), start_ns=1000)
    counted = replace(span("counted", 0, 0, root), start_ns=7 * MS, end_ns=9 * MS)
    trace = assemble([root, ended, counted])
    assert times_of(trace) == {"root": (0, 5000), "ended": (3000, 3000), "counted": (0, 2)}
    assert trace.warnings[0].startswith("An impossibly early start on 2 spans (such as ended)")
    assert sorted(one.start_ns for one in trace.recorded.values()) == [1000, 7 * MS]


def test_the_warning_about_a_missing_end_names_the_span():
    root = span("root", 0, 5000)
    assert "No end time on 1 span (hung)" in assemble([root, replace(span("hung", 1, 2, root), end_ns=0)]).warnings[0]
