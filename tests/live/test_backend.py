"""`top` and `watch` on a real Jaeger, and on one that is down."""

import json
import time
import uuid

import pytest
from msgspec.structs import replace

from agenttop.formats.otlp.encoding import encode_otlp_json
from agenttop.model.span import Origin
from tests.live.fleet import repeated, steps, trace_id, watching
from tests.sources.backends.test_real_jaeger import store
from tests.support import EPOCH_NS


def test_a_loop_in_jaeger_is_found_before_its_root_arrives(cli, jaeger):
    service, shift_ns = uuid.uuid4().hex, time.time_ns() - EPOCH_NS - 10**10
    # Other tests push to the same Jaeger.
    origin, run = Origin(service, {"service.name": service}), uuid.uuid4().time_low
    spans = [
        replace(span, start_ns=span.start_ns + shift_ns, end_ns=span.end_ns + shift_ns, origin=origin)
        for span in steps(repeated(3), run)
    ]
    store(jaeger, json.loads(encode_otlp_json(spans)))

    snapshot = cli("top", "--jaeger", jaeger.url, "--service", service, "--json").json

    assert (snapshot["span_count"], [row["state"] for row in snapshot["runs"]]) == (6, ["looping"])
    with watching("--jaeger", jaeger.url, "--service", service) as (watch, _):
        assert json.loads(watch.stdout.readline())["trace_id"] == trace_id(run)


@pytest.mark.parametrize("command", [["top"], ["watch", "--duration", "100ms"]])
def test_a_backend_that_never_answers_is_not_a_quiet_fleet(cli, dead_url, tmp_path, command):
    (tmp_path / "config.toml").write_text(f'[sources.down]\njaeger = "{dead_url}"\nretries = 0')

    finished = cli(*command, "--config", tmp_path / "config.toml")

    assert (finished.code, finished.out) == (3, "")
