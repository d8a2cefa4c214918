import gzip
import io
import json
import os
import sys
import threading

import pytest

from agenttop.config.settings import Settings
from agenttop.formats.otlp.encoding import encode_otlp_json
from agenttop.model.errors import InputError
from agenttop.sources.files.load import load_spans, load_traces, stream_traces
from tests.formats import samples
from tests.formats.samples import FILES, TRUTH, facts
from tests.support import PUBLIC, needs_public, span

PUBLISHED = json.loads((PUBLIC / "expected.json").read_text()) if PUBLIC.is_dir() else {}


def loaded(paths):
    return load_traces(paths, Settings()).traces


def streamed(paths):
    return list(stream_traces(paths, Settings()))


both_ways = pytest.mark.parametrize("traces_of", [loaded, streamed])


@needs_public
@pytest.mark.parametrize("name", PUBLISHED)
def test_other_projects_files_open_with_their_published_counts(name):
    result = load_traces([PUBLIC / name], Settings())
    ids = {(one.trace_id, one.span_id) for trace in result.traces for one in trace.spans}
    assert (len(result.traces), len(ids), result.notices) == (PUBLISHED[name]["traces"], PUBLISHED[name]["spans"], [])


@both_ways
def test_a_trace_may_be_spread_over_a_folder_of_different_formats(tmp_path, traces_of):
    (tmp_path / "deeper").mkdir()
    (tmp_path / "a.pb").write_bytes(samples.protobuf(*TRUTH[0]))
    (tmp_path / "deeper" / "b.txt").write_bytes(gzip.compress(samples.python_console(*TRUTH[1]).encode()))
    (tmp_path / ".hidden").write_bytes(FILES["otlp"])
    [trace] = traces_of([tmp_path, tmp_path / "a.pb"])
    assert (facts(trace.spans), trace.parents, trace.warnings) == (TRUTH, [-1, 0], ())


@both_ways
def test_standard_input_is_read(monkeypatch, traces_of):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FILES["jaeger"])))
    assert facts(traces_of(["-"])[0].spans) == TRUTH


@both_ways
@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_read(tmp_path, traces_of):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[FILES["otlp lines"]], daemon=True).start()
    assert facts(traces_of([pipe])[0].spans) == TRUTH


@both_ways
def test_a_skipped_line_warns_only_the_traces_of_its_file(tmp_path, traces_of):
    (tmp_path / "a").write_bytes(FILES["otlp lines"] + b"oops\n")
    (tmp_path / "b").write_bytes(encode_otlp_json([span("other", 9000, 9001, trace_id="f" * 32)]))
    damaged, sound = traces_of([tmp_path])
    assert damaged.warnings == (f"{tmp_path / 'a'}: Skipped 1 line that is not trace data (line 3: 'oops').",)
    assert sound.warnings == ()


def test_an_unreadable_file_among_good_ones_is_a_notice(tmp_path):
    (tmp_path / "good").write_bytes(FILES["otlp"])
    (tmp_path / "notes.txt").write_text("to do")
    told = []
    assert len(list(stream_traces([tmp_path], Settings(), notify=told.append))) == 1
    assert told == load_traces([tmp_path], Settings()).notices
    assert len(told) == 1
    assert "notes.txt" in told[0]


@both_ways
@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no such file"), (b"", "empty"), (b'{"data":[]}', "empty result")]
)
def test_no_spans_at_all_is_an_error_that_names_file_and_cause(tmp_path, traces_of, content, cause):
    path = tmp_path / "trace.json"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=rf"trace\.json: .*{cause}"):
        traces_of([path])


def test_raw_spans_keep_their_copies(tmp_path):
    (tmp_path / "twice").write_bytes(FILES["otlp lines"] * 2)
    assert facts(load_spans([tmp_path], Settings()).spans) == sorted(TRUTH * 2)


def test_streaming_gives_finished_traces_early_and_waits_for_late_spans(tmp_path):
    roots = [span("root", n, n + 1, trace_id=f"{n + 1:032x}", attributes={"text": "x" * 50_000}) for n in range(80)]
    path = tmp_path / "many.jsonl"
    path.write_bytes(b"\n".join(encode_otlp_json([one]) for one in [*roots, span("late", 0, 1, roots[0])]))
    steps = []
    stream = stream_traces([path], Settings(), lambda done, total: steps.append((done, total)))

    first = next(stream)
    assert steps[-1][0] < path.stat().st_size / 2
    sizes = [(trace.trace_id, len(trace.spans)) for trace in (first, *stream)]
    assert sorted(sizes) == [(root.trace_id, 2 if root is roots[0] else 1) for root in roots]
    assert steps[-1] == (path.stat().st_size,) * 2


@both_ways
def test_a_skipped_span_warns_its_trace(tmp_path, traces_of):
    root, child = samples.rows(samples.otlp_span)
    (tmp_path / "a").write_text(samples.lines([samples.otlp(root, child | {"spanId": ""})]))
    [trace] = traces_of([tmp_path])
    assert "Skipped 1 unreadable span" in trace.warnings[0]


@pytest.mark.parametrize(("others", "said"), [(1, "the keys colour"), (9, "9 files with no spans (0.json, 1.json")])
def test_files_that_are_no_traces_get_one_short_notice(tmp_path, others, said):
    (tmp_path / "trace.json").write_bytes(encode_otlp_json([span("run", 0, 1)]))
    for number in range(others):
        (tmp_path / f"{number}.json").write_text('{"colour": "red"}')
    [notice] = load_traces([tmp_path], Settings()).notices
    assert said in notice and len(notice.replace(str(tmp_path), "")) < 120
