"""`top --once` and `watch` over files, and the actions that `watch` runs."""

import json
import shlex
import socket
import sys
from unittest.mock import patch

import pytest

from agenttop.live.actions import _Action
from tests.live.fleet import ROOT, failing, fruitful, repeated, steps, trace_id, written
from tests.support import RECORDED, agent

HOSTILE = "<!channel> & [bold]\x1b[2J\u202e $(touch pwned)"


@pytest.fixture
def looping(tmp_path):
    return written(tmp_path / "looping.jsonl", steps(repeated(3)))


@pytest.fixture
def healthy(tmp_path):
    return written(tmp_path / "healthy.jsonl", steps(fruitful(3)))


def python(code, *arguments):
    return shlex.join([sys.executable, "-c", code, *map(str, arguments)])


def configured(tmp_path, text):
    (tmp_path / "config.toml").write_text(text)
    return "--config", tmp_path / "config.toml"


def test_a_snapshot_of_a_file_goes_by_the_files_own_clock(cli, tmp_path):
    def root(run, **fields):
        return agent("support", 0, 1000, span_id=ROOT, trace_id=trace_id(run), **fields)

    spans = [
        *steps(fruitful(1), run=1),
        *(*steps(fruitful(1), run=2), root(2)),
        *(*steps(failing(1), run=3), root(3, error="gave up")),
        *steps(repeated(3), run=4, first=90_000),
        *steps(fruitful(1), run=5, first=90_001),
    ]

    snapshot = cli("top", written(tmp_path / "day.jsonl", spans), "--once", "--json").json

    assert (snapshot["schema"], snapshot["span_count"], snapshot["evicted_spans"]) == (1, len(spans), 0)
    assert [run["state"] for run in snapshot["runs"]] == ["stalled", "done", "failed", "looping", "running"]
    assert [(tool["name"], tool["calls"], tool["errors"]) for tool in snapshot["tools"]] == [("search", 7, 1)]


def test_top_and_report_agree_on_every_recording(cli):
    paths = sorted(RECORDED.glob("*/*.otlp.json"))

    runs, traces = cli("top", *paths, "--once", "--json").json["runs"], cli("report", *paths, "--json").json["traces"]

    assert len(runs) == len(traces) >= 45
    shared = ("steps", "reasoning_depth", "tool_depth", "looping", "retries", "backtracks", "replans", "efficiency")
    for run, trace in zip(runs, traces, strict=True):
        assert [run[key] for key in shared] == [trace["trajectory"][key] for key in shared]
        assert (run["span_count"], run["cost_usd"]) == (trace["span_count"], pytest.approx(trace["cost_usd"]))


def test_with_no_terminal_top_prints_a_snapshot_and_runs_no_action(cli, looping, webhook):
    finished = cli("top", looping, "--webhook", webhook.url)

    assert (finished.code, webhook.bodies) == (0, [])
    assert "1 run · 1 looping" in finished.out


def test_watch_exits_1_only_if_a_rule_fired(cli, looping, healthy):
    fired, quiet = cli("watch", looping, "--json"), cli("watch", healthy, "--json")

    assert (fired.code, quiet.code, quiet.out) == (1, 0, "")
    assert [fired.json[key] for key in ("rule", "trace_id", "agent")] == ["loop", trace_id(1), "support"]


@pytest.mark.parametrize(
    ("flags", "rule"),
    [
        (["--budget", "0.005"], "budget"),
        (["--token-budget", "3000"], "budget"),
        (["--fleet-budget", "0.005"], "budget"),
        (["--allow-tool", "read,write"], "unapproved_tool"),
    ],
)
def test_flags_set_rules(cli, healthy, flags, rule):
    assert cli("watch", healthy, "--json", *flags).json["rule"] == rule


def test_an_ignored_tool_is_no_loop(cli, looping):
    assert [cli("watch", looping, "--ignore-tool", pattern).code for pattern in ("poll,sea*", "poll")] == [0, 1]


@pytest.mark.parametrize(("rule", "flag"), [("budget", "--budget"), ("unapproved_tool", "--allow-tool")])
def test_a_rule_with_nothing_to_go_by_says_what_it_needs(cli, healthy, rule, flag):
    assert f"cannot fire: it needs {flag}" in cli("watch", healthy, "--on", f"{rule}=halt").err
    assert "cannot fire" not in cli("watch", healthy, "--on", f"{rule}=halt", flag, "9").err


@pytest.mark.parametrize("command", ["watch", "top"])
def test_a_mistyped_key_is_named_with_the_runs_that_it_left_out(cli, looping, command):
    finished = cli(command, looping, "--where", "agnet=support")

    assert "did you mean 'agent'?" in finished.out + finished.err
    assert "--where left out 1 run" in " ".join((finished.out + finished.err).split())


def test_ctrl_c_while_an_alert_is_worded_does_not_lose_it(cli, looping):
    with patch("agenttop.cli.live.watch.alert_line", side_effect=[KeyboardInterrupt, "the alert"]):
        finished = cli("watch", looping)

    assert (finished.code, finished.out) == (130, "the alert\n")


def test_a_file_claims_no_halt(cli, looping):
    out = cli("top", looping).out

    assert ("looping FLAG" in out, "[halt advised]" in out, "HALT" in out) == (True, True, False)


@pytest.mark.parametrize("speed", ["inf", "5000"])
def test_a_replay_finds_the_same_stalls_at_any_speed(cli, tmp_path, speed):
    def paced(run, seconds):
        calls = [each for n, second in enumerate(seconds) for each in steps(fruitful(1, n), run, second)]
        return [*calls, agent("support", 0, seconds[-1] * 1000 + 1000, span_id=ROOT, trace_id=trace_id(run))]

    path = written(tmp_path / "paced.jsonl", [*paced(1, [0, 310]), *paced(2, range(0, 3000, 290))])

    alert = cli("watch", "--replay", path, "--speed", speed, "--json").json

    assert (alert["rule"], alert["trace_id"]) == ("stalled", trace_id(1))


def test_actions_on_a_finished_file_are_announced(cli, looping, webhook):
    assert "will run your actions" in cli("watch", looping, "--webhook", webhook.url).err
    assert "will run your actions" not in cli("watch", looping, "--webhook", webhook.url, "--dry-run").err


def test_flags_beat_the_config_file(cli, tmp_path, looping):
    config = configured(tmp_path, '[alerts.loop]\nverdict = "halt_and_replan"')

    assert cli("watch", looping, "--json", *config).json["verdict"] == "halt_and_replan"
    assert cli("watch", looping, "--json", *config, "--on", "loop=continue").json["verdict"] == "continue"
    assert cli("watch", looping, *config, "--on", "loop=off").code == 0


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (["--budget", "-1"], "--budget is out of range: it must be >= 0"),
        (["--budget", "nan"], "--budget"),
        (["--tool-error-rate", "30"], "<= 1"),
        (["--window", "5"], "with its unit"),
        (["--on", "loop=stop"], "RULE=VERDICT"),
        (["--exec", "no-such-program-here"], "no such program"),
        (["--exec", "'open"], "--exec"),
        (["--webhook", "ftp://host/s3cret"], "--webhook"),
        (["--listen", "0"], "keep one"),
        (["--speed", "2"], "--replay"),
    ],
)
def test_a_bad_flag_is_named(cli, healthy, flags, told):
    finished = cli("watch", healthy, *flags)

    assert (finished.code, told in finished.err, "s3cret" in finished.err) == (2, True, False)


def test_a_port_in_use_is_a_clear_error(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        finished = cli("watch", "--listen", taken.getsockname()[1], "--workers", 0)

    assert (finished.code, "the port is in use" in finished.err) == (3, True)


@pytest.mark.parametrize("command", [["top"], ["top", "--json"], ["top", "--md"], ["watch"], ["watch", "--json"]])
def test_text_from_a_trace_cannot_drive_the_terminal(cli, tmp_path, command):
    out = cli(*command, written(tmp_path / "bad.jsonl", steps(repeated(3, HOSTILE), name=HOSTILE))).out

    assert "channel" in out
    assert not {"\x1b", "\u202e"} & set(out)


def test_a_webhook_gets_the_alert_and_is_retried(cli, looping, webhook):
    webhook.statuses = [503]

    finished = cli("watch", looping, "--json", "--webhook", webhook.url)

    assert webhook.bodies == [finished.json] * 2
    assert "failed" not in finished.err


def test_a_webhook_that_refuses_is_reported_without_its_url(cli, looping, webhook):
    webhook.statuses = [404]

    finished = cli("watch", looping, "--webhook", webhook.url)

    assert (finished.code, len(webhook.bodies)) == (1, 1)
    assert "action 1 (webhook) failed: HTTP 404" in finished.err
    assert "s3cret" not in finished.out + finished.err


@pytest.mark.parametrize(("statuses", "tried"), [([503, 503, 200, 503, 503], 8), ([503] * 8, 3)])
def test_watch_gives_up_on_an_action_only_after_three_failed_alerts_in_a_row(cli, tmp_path, webhook, statuses, tried):
    webhook.statuses = list(statuses)
    webhook.open.clear()
    path = written(tmp_path / "loops.jsonl", [span for run in range(1, 9) for span in steps(repeated(3), run)])
    config = configured(tmp_path, f'[[alerts.actions]]\nwebhook = "{webhook.url}"\nretries = 0\ntimeout_seconds = 60')
    closing = _Action.begin_closing

    def answer_once_closing(action):
        closing(action)
        webhook.open.set()

    with patch.object(_Action, "begin_closing", answer_once_closing):
        finished = cli("watch", path, *config)

    assert len(webhook.bodies) == tried
    assert ("was not tried for 5 more alerts" in finished.err) == (tried < 8)


def test_a_webhook_that_hangs_times_out(cli, tmp_path, looping, webhook, monkeypatch):
    webhook.open.clear()
    monkeypatch.setenv("HOOK", webhook.url)
    config = configured(tmp_path, '[[alerts.actions]]\nwebhook_env = "HOOK"\ntimeout_seconds = 0.1\nretries = 0')

    assert "no answer within 0.1 s" in cli("watch", looping, *config).err


def test_slack_text_can_mention_nobody(cli, tmp_path, webhook):
    cli("watch", written(tmp_path / "bad.jsonl", steps(repeated(3), name=HOSTILE)), "--slack-webhook", webhook.url)

    (body,) = webhook.bodies
    assert "&lt;!channel&gt; &amp; " in body["text"]
    assert body["mrkdwn"] is False


def test_a_command_gets_the_alert_on_stdin_and_no_shell(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = written(tmp_path / "bad.jsonl", steps(repeated(3), name=HOSTILE))
    save = python("import sys; open(sys.argv[1], 'w').write(sys.stdin.read())")

    cli("watch", path, "--exec", f"{save} $HOME;out")

    assert json.loads((tmp_path / "$HOME;out").read_text())["agent"] == HOSTILE
    assert not (tmp_path / "pwned").exists()


@pytest.mark.parametrize(
    ("code", "timeout", "told"),
    [("raise SystemExit('no pager')", 60, "exit code 1: no pager"), ("import time; time.sleep(600)", 0.2, "killed")],
)
def test_a_command_that_fails_or_hangs_is_reported(cli, tmp_path, looping, code, timeout, told):
    command = json.dumps([sys.executable, "-c", code])
    config = configured(tmp_path, f"[[alerts.actions]]\ncommand = {command}\ntimeout_seconds = {timeout}\nretries = 0")

    finished = cli("watch", looping, *config)

    assert (finished.code, told in finished.err) == (1, True)


def test_an_action_can_be_kept_to_some_rules(cli, tmp_path, looping, webhook):
    config = configured(tmp_path, f'[[alerts.actions]]\nwebhook = "{webhook.url}"\nrules = ["budget"]')

    assert len(cli("watch", looping, *config, "--budget", "0").out.splitlines()) == 2
    assert [body["rule"] for body in webhook.bodies] == ["budget"]


def test_a_dry_run_and_a_replay_fire_rules_but_no_action(cli, looping, webhook):
    dry = cli("watch", looping, "--dry-run", "--webhook", webhook.url)
    replay = cli("watch", "--replay", looping, "--speed", "inf", "--webhook", webhook.url)

    assert (dry.code, replay.code, webhook.bodies) == (1, 1, [])
    assert "would send the loop alert to action 1" in dry.err
