"""The assistants service, and the faults that are planted in it."""

from benchmarks.incidents.assistants import Effect, Plant, World

WORLD = World(
    agents={
        "support": (0.6, 3, ["search_docs", "get_order", "get_customer"]),
        "billing": (0.3, 3, ["get_invoice", "get_order", "get_customer"]),
        "research": (0.1, 9, ["web_search", "search_docs", "fetch_page"]),
    },
    tool_ms={
        "search_docs": 600,
        "get_order": 300,
        "get_customer": 200,
        "get_invoice": 450,
        "web_search": 1200,
        "fetch_page": 900,
    },
    models={"gpt-4.1": 12, "gpt-4o": 10},
    resource={
        "service.version": ["1.41.0", "1.42.0"],
        "cloud.region": ["us-east-1", "eu-west-1", "ap-south-1"],
        "host.name": [f"node-{n}" for n in range(6)],
    },
    request={
        "tenant.id": [f"tenant-{n}" for n in range(25)],
        "app.channel": ["web", "mobile", "api"],
        "app.prompt.version": ["prompt-7", "prompt-8"],
    },
    argument=("index", ["current", "archive", "drafts"]),
    side_tool="write_audit_log",
)

PLANTS = {
    "bad-release": Plant(
        "latency", ("slower",), "get_order", {"service.version": "1.42.0"}, Effect(tool_time=12), "service.version"
    ),
    "one-tenant": Plant("latency", ("slower",), "search_docs", {"tenant.id": "tenant-1"}, Effect(tool_time=15)),
    "slow-dependency": Plant("latency", ("slower",), "search_docs", {}, Effect(tool_time=4)),
    "model-in-a-region": Plant(
        "latency", ("slower",), "gpt-4.1", {"model": "gpt-4.1", "cloud.region": "eu-west-1"}, Effect(first_token_time=9)
    ),
    "one-argument": Plant("latency", ("slower",), "search_docs", {"argument": "archive"}, Effect(tool_time=9)),
    "heavier-mix": Plant("latency", ("traffic",), None, {"agent": "research"}, Effect(traffic=5)),
    "cache-lost": Plant(
        "cost", ("cache_misses",), None, {"app.prompt.version": "prompt-8"}, Effect(cache=False), "app.prompt.version"
    ),
    "large-result": Plant("cost", ("more_tokens",), "get_order", {"tenant.id": "tenant-0"}, Effect(result_tokens=120)),
    "looping": Plant("cost", ("more_calls",), "get_customer", {"app.channel": "mobile"}, Effect(repeats=7)),
    "bad-host": Plant("failures", ("errors",), "get_order", {"host.name": "node-1"}, Effect(tool_errors=0.7)),
    "quiet-latency": Plant("latency"),
}


# The same simulation of another service, with the effects and slices that the plants above leave out.
CODING_WORLD = World(
    agents={
        "coder": (0.45, 5, ["read_file", "run_tests", "grep"]),
        "reviewer": (0.4, 2, ["read_file", "grep", "comment"]),
        "migrator": (0.15, 10, ["run_tests", "run_sql", "read_file"]),
    },
    tool_ms={"read_file": 80, "run_tests": 2500, "grep": 250, "comment": 400, "run_sql": 700},
    models={"gpt-4o-mini": 7, "gpt-4.1": 12, "gpt-4o": 10},
    resource={
        "service.version": ["7.0.1", "7.1.0"],
        "k8s.cluster.name": ["blue", "green"],
        "k8s.node.name": [f"pool-{n}" for n in range(10)],
    },
    request={
        "org.id": [f"org-{n}" for n in range(12)],
        "editor": ["vscode", "cli", "jetbrains", "web"],
        "flag.planner": ["off", "on"],
    },
    argument=("language", ["python", "go", "rust", "java"]),
    side_tool="record_usage",
    runs=1000,
)

CODING_PLANTS = {
    "long-answers": Plant(
        "cost", ("more_tokens",), None, {"flag.planner": "on"}, Effect(output_tokens=20), "flag.planner"
    ),
    "slow-answers": Plant("latency", ("more_tokens",), None, {"editor": "cli"}, Effect(output_tokens=8)),
    "rate-limits": Plant("latency", ("errors",), "gpt-4.1", {"model": "gpt-4.1"}, Effect(rate_limited=0.5)),
    "pauses": Plant("latency", ("slower",), None, {"k8s.cluster.name": "green"}, Effect(gap_ms=1500)),
    "more-traffic": Plant("cost", ("traffic",), None, {}, Effect(traffic=2.5)),
    "one-caller": Plant("cost", ("traffic",), None, {"org.id": "org-3"}, Effect(traffic=8)),
    "three-keys": Plant(
        "latency",
        ("slower",),
        "run_tests",
        {"k8s.cluster.name": "blue", "editor": "vscode", "argument": "python"},
        Effect(tool_time=8),
    ),
    "slow-loop": Plant(
        "latency", ("more_calls",), "grep", {"service.version": "7.1.0"}, Effect(repeats=5), "service.version"
    ),
    "one-model-uncached": Plant("cost", ("cache_misses",), None, {"model": "gpt-4.1"}, Effect(cache=False)),
    "bad-argument": Plant("failures", ("errors",), "read_file", {"argument": "go"}, Effect(tool_errors=0.4)),
    "all-first-tokens": Plant("latency", ("slower",), None, {}, Effect(first_token_time=4)),
    "large-files": Plant(
        "cost", ("more_tokens",), "read_file", {"agent": "reviewer", "editor": "vscode"}, Effect(result_tokens=100)
    ),
    "quiet-latency": Plant("latency"),
}


# Milder faults in smaller slices, and keys whose names sound like a run's outcome.
CLINIC_WORLD = World(
    agents={
        "intake": (0.5, 2, ["find_patient", "list_slots", "check_cover"]),
        "triage": (0.3, 4, ["find_patient", "read_notes", "search_guidelines", "list_slots"]),
        "coding": (0.15, 3, ["read_notes", "look_up_code", "check_cover"]),
        "audit": (0.05, 12, ["read_notes", "search_guidelines", "look_up_code"]),
    },
    tool_ms={
        "find_patient": 150,
        "list_slots": 500,
        "check_cover": 1800,
        "read_notes": 300,
        "search_guidelines": 900,
        "look_up_code": 60,
    },
    models={"gpt-4o-mini": 8, "gpt-4.1": 14},
    resource={
        "service.version": ["2026.11", "2026.12"],
        "deployment.environment.name": ["prod-a", "prod-b", "prod-c", "prod-d"],
    },
    request={
        "clinic": [f"clinic-{n}" for n in range(8)],
        "support.level": ["basic", "gold", "trial"],
        "session.type": ["chat", "voice"],
        "app.answer.style": ["terse", "chatty"],
    },
    argument=("source", ["ehr", "fax", "portal"]),
    side_tool="log_access",
    runs=800,
)

_CHATTY = {"app.answer.style": "chatty"}
CLINIC_PLANTS = {
    "chatty": Plant("latency", ("more_tokens",), None, _CHATTY, Effect(output_tokens=4), "app.answer.style"),
    "one-model-wordy": Plant("cost", ("more_tokens",), "gpt-4.1", {"model": "gpt-4.1"}, Effect(output_tokens=6)),
    "mild-tool": Plant("latency", ("slower",), "check_cover", {"support.level": "gold"}, Effect(tool_time=3)),
    "voice-pauses": Plant("latency", ("slower",), None, {"session.type": "voice"}, Effect(gap_ms=400)),
    "throttled-pair": Plant(
        "latency",
        ("errors",),
        "gpt-4o-mini",
        {"model": "gpt-4o-mini", "deployment.environment.name": "prod-b"},
        Effect(rate_limited=0.4),
    ),
    "throttled-clinic": Plant("latency", ("errors",), None, {"clinic": "clinic-1"}, Effect(rate_limited=0.5)),
    "slow-clinic-grows": Plant("latency", ("traffic",), None, {"clinic": "clinic-2"}, Effect(traffic=8)),
    "more-audits": Plant("cost", ("traffic",), None, {"agent": "audit"}, Effect(traffic=5)),
    "dearer-mix": Plant("cost", ("traffic",), None, {"model": "gpt-4.1"}, Effect(traffic=3)),
    "uncached-agent": Plant("cost", ("cache_misses",), None, {"agent": "triage"}, Effect(cache=False)),
    "short-loop": Plant("cost", ("more_calls",), "list_slots", {"argument": "fax"}, Effect(repeats=2)),
    "long-notes": Plant("latency", ("more_tokens",), "read_notes", {}, Effect(result_tokens=300)),
    "few-errors": Plant("failures", ("errors",), "find_patient", {}, Effect(tool_errors=0.15)),
    "errors-of-a-pair": Plant(
        "failures",
        ("errors",),
        "list_slots",
        {"service.version": "2026.12", "session.type": "chat"},
        Effect(tool_errors=0.6),
        "service.version",
    ),
    "slow-and-failing": Plant(
        "latency", ("slower", "errors"), "read_notes", {"agent": "triage"}, Effect(tool_time=10, tool_errors=0.3)
    ),
    "quiet-latency": Plant("latency"),
}


# On the assistants service, faults that come with a new model, argument or host, which has no past of its own.
_MODEL = {"model": "gpt-4o"}
ROLLOUT_PLANTS = {
    "slow-model": Plant("latency", ("slower",), "gpt-4o", _MODEL, Effect(first_token_time=6), "model"),
    "wordy-model": Plant("latency", ("more_tokens",), "gpt-4o", _MODEL, Effect(output_tokens=6), "model"),
    "throttled-model": Plant("latency", ("errors",), "gpt-4o", _MODEL, Effect(rate_limited=0.4), "model"),
    "uncached-model": Plant("cost", ("cache_misses",), None, _MODEL, Effect(cache=False), "model"),
    "looping-model": Plant("cost", ("more_calls",), "get_order", _MODEL, Effect(repeats=6), "model"),
    "argument": Plant("latency", ("slower",), "get_order", {"argument": "drafts"}, Effect(tool_time=12), "argument"),
    "host": Plant("latency", ("slower",), None, {"host.name": "node-5"}, Effect(gap_ms=900), "host.name"),
    "tenant": Plant("cost", ("traffic",), None, {"tenant.id": "tenant-24"}, Effect(traffic=4), "tenant.id"),
}
