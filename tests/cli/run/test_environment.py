import tomllib

import pytest

from agenttop.cli.run.environment import prepare_launch

URL = "http://127.0.0.1:5000"
CONTENT = {"OTEL_LOG_TOOL_CONTENT", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"}


def launch(user=None, arguments=("python", "agent.py"), content=True):
    return prepare_launch(arguments, user or {}, URL, content)


def test_telemetry_is_pointed_at_the_receiver_with_content():
    found = launch({"HOME": "/home/a", "OTEL_EXPORTER_OTLP_ENDPOINT": ""})

    assert (found.environment["OTEL_EXPORTER_OTLP_ENDPOINT"], found.environment["HOME"]) == (URL, "/home/a")
    assert found.environment.keys() >= CONTENT
    assert (found.arguments, found.notices) == (["python", "agent.py"], [])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "https://user:secret@collector.example"),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "https://collector.example/secret"),
        ("OTEL_TRACES_EXPORTER", "console"),
        ("OTEL_TRACES_EXPORTER", "none"),
        ("OTEL_SDK_DISABLED", "TRUE"),
        ("OTEL_TRACES_SAMPLER", "traceidratio"),
        ("OTEL_BSP_SCHEDULE_DELAY", "60000"),
        ("CLAUDE_CODE_ENABLE_TELEMETRY", "0"),
        ("GEMINI_TELEMETRY_TARGET", "gcp"),
        ("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "NO_CONTENT"),
        ("OPENINFERENCE_HIDE_INPUTS", "true"),
    ],
)
def test_a_variable_that_blinds_the_rules_wins_and_is_named(name, value):
    found = launch({name: value})

    assert found.environment[name] == value
    assert name in found.notices[0] and "secret" not in found.notices[0]


@pytest.mark.parametrize(
    "user",
    [{"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, {"OTEL_TRACES_EXPORTER": "otlp"}, {"OTEL_BSP_SCHEDULE_DELAY": "50"}],
)
def test_a_harmless_variable_wins_in_silence(user):
    found = launch(user)

    assert (found.environment | user, found.notices) == (found.environment, [])


def test_the_users_endpoint_is_not_overridden_by_a_more_specific_one():
    environment = launch({"OTEL_EXPORTER_OTLP_ENDPOINT": "https://collector.example"}).environment

    assert URL not in " ".join(environment.values())


@pytest.mark.parametrize(
    "found",
    [
        launch({"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": "https://logs.example"}),
        launch({"OTEL_TRACES_EXPORTER": "otlp,zipkin"}),
        launch(content=False),
    ],
)
def test_content_stays_off_when_refused_or_when_it_would_reach_another_backend(found):
    assert CONTENT.isdisjoint(found.environment)


def test_a_proxy_is_bypassed_for_the_receiver():
    environment = launch({"HTTP_PROXY": "http://proxy.example", "NO_PROXY": "corp.example"}).environment

    assert environment["NO_PROXY"] == environment["no_proxy"] == "corp.example,127.0.0.1"


def test_codex_is_configured_by_its_arguments():
    arguments = launch(arguments=["/usr/bin/codex", "exec", "-c", "otel.log_user_prompt=false", "fix it"]).arguments

    settings = tomllib.loads("\n".join(argument for argument in arguments if argument.startswith("otel.")))["otel"]

    assert settings["trace_exporter"]["otlp-http"]["endpoint"] == f"{URL}/v1/traces"
    assert (settings["log_user_prompt"], arguments[-1]) == (False, "fix it")
