import pytest

from agenttop.model.assembly import assemble
from agenttop.model.span import Origin, SpanKind
from tests.support import at, event, span

HERE, THERE = Origin("agent"), Origin("search")


def call(start, end, *, origins=(HERE, THERE), kinds=(SpanKind.CLIENT, SpanKind.SERVER), error=None):
    """A request from 1000 to 2000 ms, and the other side's record of it."""
    client = span("client", 1000, 2000, origin=origins[0], kind=kinds[0], error=error)
    return client, span("server", start, end, client, origin=origins[1], kind=kinds[1])


@pytest.mark.parametrize("skew", [-5000, -300, 400, 5000])
def test_an_impossible_server_is_centred_in_its_client_with_its_subtree_and_events(skew):
    client, server = call(1100 + skew, 1900 + skew)
    query = span("query", 1200 + skew, 1300 + skew, server, origin=THERE, events=(event("row", 1250 + skew),))
    trace = assemble([client, server, query])
    assert [(one.start_ns, one.end_ns) for one in trace.spans[1:]] == [(at(1100), at(1900)), (at(1200), at(1300))]
    assert trace.spans[2].events == (event("row", 1250),)
    assert trace.recorded == {1: server, 2: query}
    assert "moved 2 spans" in trace.warnings[0]


def test_a_call_back_to_the_first_host_keeps_its_own_clock():
    client, server = call(100, 900)
    callback = span("callback", 1400, 1500, server, origin=HERE)
    assert assemble([client, server, callback]).spans[2] == callback


def test_two_hosts_of_one_service_have_different_clocks():
    hosts = (Origin("agent", {"host.name": "a"}), Origin("agent", {"host.name": "b"}))
    assert assemble(call(100, 900, origins=hosts)).spans[1].start_ns == at(1100)


def test_correction_can_be_switched_off():
    assert assemble(call(100, 900), correct_skew=False).spans[0].start_ns == at(100)


@pytest.mark.parametrize(
    "spans",
    [
        pytest.param(call(1010, 9000), id="works on after answering"),
        pytest.param(call(1500, 2100), id="queued, then overruns a little"),
        pytest.param(call(2500, 3000, error="timeout"), id="client gave up"),
        pytest.param(call(5000, 5100, kinds=(SpanKind.INTERNAL, SpanKind.INTERNAL)), id="background job"),
        pytest.param(call(100, 900, kinds=(SpanKind.PRODUCER, SpanKind.CONSUMER)), id="consumer polls early"),
        pytest.param(call(999.5, 1900), id="rounding"),
        pytest.param(call(100, 900, origins=(HERE, HERE)), id="one process"),
        pytest.param(call(100, 900, origins=[Origin(name, {"host.name": "a"}) for name in "xy"]), id="one host"),
    ],
)
def test_what_could_have_happened_is_never_moved(spans):
    trace = assemble(spans)
    assert (trace.recorded, trace.warnings) == ({}, ())


@pytest.mark.parametrize("kinds", [(SpanKind.INTERNAL, SpanKind.INTERNAL), (SpanKind.INTERNAL, SpanKind.SERVER)])
def test_a_child_that_is_no_half_of_a_call_moves_no_further_than_it_must(kinds):
    trace = assemble(call(997, 1097, kinds=kinds))
    assert (trace.spans[1].start_ns, trace.spans[1].end_ns) == (at(1000), at(1100))
