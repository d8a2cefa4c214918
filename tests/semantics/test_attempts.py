"""Failed attempts inside one model call, however they are told."""

import pytest

from agenttop.model.span import SpanKind
from agenttop.semantics.calls.records import Failure
from tests.support import MS, agent, analysed, chat, event, phase_ms, reported, span

URL = "https://api.example/v1/chat/completions"


def post(start, end, parent, status, url=URL):
    attributes = {"http.request.method": "POST", "url.full": url, "http.response.status_code": status}
    return span("POST", start, end, parent, attributes, kind=SpanKind.CLIENT)


def test_requests_beside_the_call():
    root = agent("a", 0, 3000)
    spans = root, chat(0, 3000, root, first_token=2500), post(1, 100, root, 429), post(2001, 2500, root, 200)

    assert analysed(*spans).model_calls[0].failed_attempts == (Failure.RATE_LIMIT,)
    assert phase_ms(reported(*spans)) == {"waiting": 2000, "prefill": 500, "decode": 500}


def test_a_request_to_another_server_beside_the_call_is_not_its_attempt():
    root = agent("a", 0, 3000)
    others = (
        post(start, start + 100, root, status, "https://crm.example/notes") for start, status in ((1, 500), (2001, 200))
    )

    assert analysed(root, chat(0, 3000, root), *others).model_calls[0].failed_attempts == ()


def test_requests_beside_calls_that_run_at_once_go_to_the_call_that_they_begin_or_end_with():
    root = agent("a", 0, 4000)
    calls = chat(0, 3000, root), chat(500, 4000, root)
    requests = post(1, 2999, root, 200), post(501, 600, root, 503), post(2000, 3999, root, 200)

    first, second = analysed(root, *calls, *requests).model_calls

    assert (first.failed_attempts, second.failed_attempts) == ((), (Failure.SERVER_ERROR,))


def test_a_gateways_own_retries_inside_the_clients_request():
    call = chat(0, 3000)
    request = post(0, 3000, call, 200)

    (found,) = analysed(call, request, post(10, 50, request, 429), post(2010, 2990, request, 200)).model_calls

    assert (found.failed_attempts, found.backoff_ns) == ((Failure.RATE_LIMIT,), 2000 * MS)


def test_a_first_token_time_that_counts_from_the_last_attempt():
    attempts = (event("gen_ai.request.attempt", 0), event("gen_ai.request.attempt", 2000))

    report = reported(chat(0, 3000, None, {"ttft_ms": 400}, events=attempts))

    assert phase_ms(report) == {"waiting": 2000, "prefill": 400, "decode": 600}


def test_a_retry_event_with_its_delay():
    retry = event("llm.retry", 100, {"retry.delay_ms": 1900, "status_code": 429})
    call = chat(0, 3000, first_token=2400, events=(retry,))

    assert analysed(call).model_calls[0].failed_attempts == (Failure.RATE_LIMIT,)
    assert phase_ms(reported(call)) == {"waiting": 2000, "prefill": 400, "decode": 600}


def test_a_bare_count_of_resends_is_timed_by_the_models_other_calls_and_marked():
    root = agent("a", 0, 6000)
    resent = chat(1000, 6000, root, {"http.request.resend_count": 2}, first_token=4400)

    report = reported(root, chat(0, 1000, root, first_token=400), resent)

    assert phase_ms(report) == {"waiting": 4000, "prefill": 800, "decode": 1200}
    assert report["llm_calls"][1]["split"] == "estimated"
    assert any("estimated" in warning for warning in report["warnings"])


@pytest.mark.parametrize(("route", "calls"), [("/v1/chat/completions", 1), ("/ask", 2)])
def test_a_failed_span_beside_a_good_one_is_an_attempt_only_under_one_request_to_a_model(route, calls):
    request = span("request", 0, 3000, None, {"http.route": route}, kind=SpanKind.SERVER)
    failed = chat(10, 100, request, tokens=None, error="RateLimitError")

    assert len(analysed(request, chat(5, 3000, request), failed).model_calls) == calls
