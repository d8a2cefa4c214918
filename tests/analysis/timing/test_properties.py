"""What must hold for any tree of spans, however odd."""

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agenttop.analysis.findings.ranking import rank_findings
from agenttop.analysis.timing.wiring import end_node, start_node
from agenttop.render.core.markdown import markdown
from agenttop.render.core.terminal import plain_text
from agenttop.render.report.blocks import report
from tests.support import agent, analysed, chat, event, reported, span, tool


@st.composite
def trees(draw):
    """Mostly nested, with spans that overlap, touch, take no time, outlive their parents or have none."""
    spans, bounds = [], []
    for number in range(draw(st.integers(1, 14))):
        position = draw(st.integers(0, number - 1)) if number else None
        low, high = bounds[position] if number and draw(st.integers(0, 5)) else (0, 40)
        start = draw(st.integers(low, high))
        bounds.append((start, draw(st.integers(start, high + draw(st.sampled_from([0, 0, 0, 15]))))))
        parent = draw(st.sampled_from([spans[position]] * 12 + [None, "f" * 16])) if number else None
        place = (bounds[-1][0] * 100, bounds[-1][1] * 100, parent)
        fields = {"span_id": f"{number + 1:016x}", "error": draw(st.sampled_from([None] * 6 + ["429"]))}
        name = draw(st.sampled_from("ab"))
        spans.append(
            draw(
                st.sampled_from(
                    [
                        agent(name, *place, **fields),
                        chat(*place, first_token=250, **fields),
                        chat(
                            *place, tokens=None, events=(event("First Token Stream Event", place[0] + 450),), **fields
                        ),
                        chat(*place, {"gen_ai.latency.time_in_queue": 0.15}, **fields),
                        tool(name, *place, arguments={"q": 1}, result="same", **fields),
                        span("POST", *place, {"http.method": "POST"}, **fields),
                        span("execute_tool (merged)", *place, **fields),
                        span("docs", *place, {"gen_ai.operation.name": "embeddings", "model": "m"}, **fields),
                        span("step", *place, {"gen_ai.usage.input_tokens": 5}, **fields),
                        span("step", *place, **fields),
                    ]
                )
            )
        )
    return spans


thorough = settings(max_examples=300)


@thorough
@given(trees())
def test_phases_own_times_and_the_path_each_add_up_to_the_wall_time(spans):
    analysis = analysed(*spans)
    root = analysis.timeline.root

    assert sum(phase.critical_ns for phase in analysis.phases.values()) == analysis.wall_ns
    assert sum(analysis.critical_ns) == analysis.wall_ns
    assert sum(gap.duration_ns for gap in analysis.gaps) == analysis.phases["unaccounted"].critical_ns
    borders = [analysis.timeline.starts[root], *(segment.end_ns for segment in analysis.path)]
    assert [segment.start_ns for segment in analysis.path] == borders[:-1]
    assert sum(phase.usd.known for phase in analysis.phases.values()) == pytest.approx(analysis.costs.usd.known)


@thorough
@given(trees())
def test_no_time_is_negative_and_no_saving_exceeds_the_wall_time(spans):
    analysis = analysed(*spans)

    assert all(segment.end_ns > segment.start_ns for segment in analysis.path)
    assert all(min(call.prefill_ns or 0, call.decode_ns or 0, call.duration_ns) >= 0 for call in analysis.model_calls)
    assert all(0 <= finding.saving_ns <= analysis.wall_ns for finding in rank_findings(analysis))
    for index in range(len(spans)):
        assert 0 <= analysis.dag.saving_ns(index) <= analysis.wall_ns
        assert (analysis.dag.slack_ns(index) or 0) >= 0
        assert not analysis.dag.on_path[index] or analysis.dag.slack_ns(index) == 0


@thorough
@given(trees())
def test_savings_equal_a_full_retiming_and_slack_the_graphs_longest_paths(spans):
    analysis = analysed(*spans)
    graph, root = analysis.dag.graph, analysis.timeline.root
    negated = nx.single_source_bellman_ford_path_length(
        graph.reverse(), end_node(root), lambda _, __, edge: -edge["lag"]
    )

    assert nx.is_directed_acyclic_graph(graph)
    assert -negated[start_node(root)] == analysis.retiming().wall_ns() == analysis.wall_ns
    for index in range(len(spans)):
        node = end_node(index)
        spare = analysis.timeline.ends[root] + negated[node] - analysis.dag.times[node] if node in negated else None
        assert analysis.dag.slack_ns(index) == spare
        assert analysis.dag.saving_ns(index) == analysis.retiming().scale_spans([index], 0).saving_ns()


@thorough
@given(trees(), st.lists(st.sampled_from([0, 0.5, 1, 1, 3]), min_size=30, max_size=30))
def test_retiming_by_sections_equals_the_longest_path_of_the_changed_graph(spans, factors):
    analysis = analysed(*spans)
    graph, root = analysis.dag.graph, analysis.timeline.root
    changed = {node: factors[node] for node in graph if factors[node] != 1}

    def negated_lag(_, target, edge):
        return -edge["lag"] * (changed.get(target, 1) if edge["lag"] > 0 else 1)

    longest = -nx.bellman_ford_path_length(graph, start_node(root), end_node(root), negated_lag)
    assert analysis.dag.retimed_wall_ns(changed) == longest


@given(trees(), st.randoms(use_true_random=False))
def test_the_order_of_spans_changes_nothing(spans, random):
    assert reported(*random.sample(spans, len(spans))) == reported(*spans)


@given(trees())
def test_every_tree_has_a_report(spans):
    blocks = report(analysed(*spans))

    assert spans[0].trace_id in plain_text(blocks)
    assert spans[0].trace_id in markdown(blocks)


@pytest.mark.parametrize("build", [span, agent, tool])
def test_a_very_deep_trace_needs_no_recursion(build):
    spans = []
    for depth in range(5000):
        spans.append(build(f"level {depth}", depth, 10_000 - depth, spans[-1] if spans else None))

    analysis = analysed(*spans)

    assert analysis.critical_ns[:-1] == [2_000_000] * 4999
    assert len(plain_text(report(analysis)).splitlines()) < 70
