"""Lays the flags of `top` and `watch` over the config file, and holds them to the same limits."""

import shlex
from collections.abc import Iterator
from typing import Any, get_type_hints

import msgspec
from msgspec import inspect
from msgspec.structs import replace

from agenttop.cli.live.options import FeedOptions, RuleOptions
from agenttop.config.live import ActionSettings, AlertSettings, RuleName, Verdict
from agenttop.config.section import Section
from agenttop.config.settings import Settings
from agenttop.model.errors import InputError
from agenttop.model.span import NS_PER_S
from agenttop.runs.times import parse_duration

_RULES = [rule.value for rule in RuleName if rule is not RuleName.MANUAL]
_OFF = "off"


def with_flags(settings: Settings, feed: FeedOptions, flags: RuleOptions) -> Settings:
    live, alerts = settings.live, settings.alerts
    for flag, key, value in (
        ("--window", "window_seconds", seconds(flags.window, "--window")),
        ("--max-spans", "max_spans", flags.max_spans),
        ("--token-env", "token_env", feed.token_env),
        ("--workers", "workers", feed.workers),
    ):
        if value is not None:
            live = _changed(live, flag, {key: value})
    for flag, rule, changes in _rule_changes(flags):
        alerts = replace(alerts, **{rule: _changed(getattr(alerts, rule), flag, changes)})
    alerts = replace(alerts, dry_run=alerts.dry_run or flags.dry_run, actions=(*alerts.actions, *_actions(flags)))
    loop = replace(settings.loop, ignore=(*settings.loop.ignore, *_patterns(flags.ignore_tool)))
    return replace(settings, live=live, alerts=alerts, loop=loop)


def idle_rules(alerts: AlertSettings, flags: RuleOptions) -> Iterator[str]:
    """A warning for each rule that `--on` names, and that has nothing to go by."""
    budget, tools = alerts.budget, alerts.unapproved_tool
    named = {rule for flag, rule, _ in _rule_changes(flags) if flag == "--on"}
    ceilings = {budget.run_usd, budget.run_tokens, budget.fleet_usd, budget.fleet_tokens}
    if RuleName.BUDGET in named and budget.enabled and ceilings == {None}:
        yield "the budget rule cannot fire: it needs --budget, --token-budget or --fleet-budget"
    if RuleName.UNAPPROVED_TOOL in named and tools.enabled and tools.allow is None:
        yield "the unapproved_tool rule cannot fire: it needs --allow-tool"


def seconds(text: str | None, flag: str) -> float | None:
    return None if text is None else parse_duration(text, flag) / NS_PER_S


def _patterns(lists: list[str] | None) -> list[str]:
    return [pattern.strip() for listed in lists or () for pattern in listed.split(",")]


def _rule_changes(flags: RuleOptions) -> Iterator[tuple[str, str, dict[str, object]]]:
    for flag, rule, key, value in (
        ("--budget", "budget", "run_usd", flags.budget),
        ("--token-budget", "budget", "run_tokens", flags.token_budget),
        ("--fleet-budget", "budget", "fleet_usd", flags.fleet_budget),
        ("--allow-tool", "unapproved_tool", "allow", _patterns(flags.allow_tool) or None),
        ("--tool-error-rate", "tool_errors", "rate", flags.tool_error_rate),
        ("--model-error-rate", "model_errors", "rate", flags.model_error_rate),
        ("--stall-after", "stalled", "after_seconds", seconds(flags.stall_after, "--stall-after")),
    ):
        if value is not None:
            yield flag, rule, {key: value, "enabled": True}
    for choice in flags.verdicts or ():
        rule, _, verdict = choice.replace("-", "_").partition("=")
        if rule not in _RULES or verdict not in (*Verdict, _OFF):
            raise InputError(
                f"--on {choice!r}: write RULE=VERDICT; the rules are {', '.join(_RULES)}, "
                f"and the verdicts {', '.join(Verdict)} and {_OFF}"
            )
        yield "--on", rule, {"enabled": False} if verdict == _OFF else {"enabled": True, "verdict": verdict}


def _actions(flags: RuleOptions) -> Iterator[ActionSettings]:
    flag = "--webhook"
    try:
        yield from (ActionSettings(webhook=url) for url in flags.webhook or ())
        flag = "--slack-webhook"
        yield from (ActionSettings(webhook=url, format="slack") for url in flags.slack_webhook or ())
        flag = "--exec"
        yield from (ActionSettings(command=tuple(shlex.split(command))) for command in flags.execute or ())
    except ValueError as error:
        raise InputError(f"{flag}: {error}") from None


def _changed(section: Section, flag: str, changes: dict[str, object]) -> Any:
    try:
        return msgspec.convert(msgspec.to_builtins(section) | changes, type(section))
    except msgspec.ValidationError:
        raise InputError(f"{flag} is out of range: it must be {_range_of(section, next(iter(changes)))}") from None


def _range_of(section: Section, key: str) -> str:
    described = inspect.type_info(get_type_hints(type(section), include_extras=True)[key])
    number = described.types[0] if isinstance(described, inspect.UnionType) else described
    signs = {"gt": ">", "ge": ">=", "lt": "<", "le": "<="}
    bounds = [(sign, getattr(number, name, None)) for name, sign in signs.items()]
    return " and ".join(f"{sign} {bound:,.15g}" for sign, bound in bounds if bound is not None)
