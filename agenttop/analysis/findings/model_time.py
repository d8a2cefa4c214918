"""Why a model phase is long, and what shortens it."""

from collections.abc import Iterable
from operator import attrgetter

from agenttop.analysis.cost.context import payload_size, turns_of
from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.model.total import Total
from agenttop.model.units import count, duration, percent, plural, size
from agenttop.model.vocabulary import Phase
from agenttop.semantics.calls.records import ModelCall

_MUCH_REASONING = 0.3
_WELL_CACHED = 0.7
# A prompt that grew by this share was swelled by what came in between.
_SWELLING = 0.25


def describe_model_time(analysis: Analysis, phase: Phase, spans: Iterable[int], worst: int) -> tuple[str, str, str]:
    """The subject, the evidence and the lever."""
    at = analysis.model_call_at
    calls = [at[span] for span in spans if span in at]
    if worst not in at:
        return phase.label.capitalize(), "Spans declare this phase themselves.", "Open the longest of them."
    if phase is Phase.DECODE:
        return "Decode", *_decode(calls, at[worst])
    if phase is Phase.LLM_UNSPLIT:
        return "Model time", *_unsplit(calls, at[worst])
    evidence, lever = _prefill(calls, at[worst])
    if phase is Phase.RE_PREFILL and (swelling := _swelling(analysis, at[worst])):
        evidence, lever = f"{swelling[0]} {evidence}", swelling[1]
    return phase.label.capitalize(), evidence, lever


def _decode(calls: list[ModelCall], worst: ModelCall) -> tuple[str, str]:
    evidence = f"{_tokens(calls, 'output')} in {_calls(calls, worst)}"
    if worst.ns_per_output_token is not None:
        evidence += f", {duration(worst.ns_per_output_token)} a token{' in the longest' if calls[1:] else ''}"
    if (share := _reasoning_share(calls)) >= _MUCH_REASONING:
        return f"{evidence}; {percent(share)} is reasoning.", "Lower the reasoning effort, or ask for shorter output."
    return f"{evidence}.", "Ask for shorter output, or use a faster model."


def _prefill(calls: list[ModelCall], worst: ModelCall) -> tuple[str, str]:
    evidence = f"{_tokens(calls, 'input')} in {_calls(calls, worst)}"
    reported = [call.usage for call in calls if call.usage.cached is not None and call.usage.input]
    cached = sum(usage.cached or 0 for usage in reported) / (sum([call.usage.input or 0 for call in calls]) or 1)
    evidence += f", {percent(cached)} cached." if reported else "; cache use is not recorded."
    if (share := _reasoning_share(calls)) >= _MUCH_REASONING:
        hidden = f" Hidden reasoning ({percent(share)} of the output) also falls before the first token."
        return evidence + hidden, "Lower the reasoning effort, then shorten the prompt."
    if cached >= _WELL_CACHED:
        return evidence, "The cache works: make fewer calls, or shorten the prompt."
    return evidence, "Shorten the prompt, and keep its start unchanged so that it is cached."


def _swelling(analysis: Analysis, call: ModelCall) -> tuple[str, str] | None:
    turn = next((turn for turn in turns_of(analysis.reading.agents[call.agent]) if turn.call.span == call.span), None)
    if turn is None or not turn.tools or (turn.growth or 0) < _SWELLING * (turn.previous.usage.input or 1):
        return None
    grew = f"the prompt grew from {count(turn.previous.usage.input)} to {count(call.usage.input)} tokens."
    tool = turn.largest_result
    if tool is None or (turn.tools[1:] and 2 * payload_size(tool) < sum(map(payload_size, turn.tools))):
        names = one_line(", ".join(dict.fromkeys(each.name for each in turn.tools)), 80)
        return f"After {names}, {grew}", "Trim or summarise those results before they enter the prompt."
    name, returned = one_line(tool.name, 60), f" ({size(payload_size(tool))})" if payload_size(tool) >= 1000 else ""
    return f"After {name}{returned}, {grew}", f"Trim or summarise what {name} returns."


def _unsplit(calls: list[ModelCall], worst: ModelCall) -> tuple[str, str]:
    if any(call.usage.known for call in calls):
        evidence = f"{_tokens(calls, 'input')} and {_tokens(calls, 'output')} in {_calls(calls, worst)}"
    else:
        evidence = f"{_calls(calls, worst)}, with no token counts"
    if (share := _reasoning_share(calls)) >= _MUCH_REASONING:
        lever = "Lower the reasoning effort, or make fewer calls."
        return f"{evidence}; {percent(share)} of the output is reasoning.", lever
    return f"{evidence}.", "Make fewer or shorter calls. Record the first token's time to tell prefill from decode."


def _tokens(calls: list[ModelCall], side: str) -> str:
    total = Total.of(map(attrgetter(f"usage.{side}"), calls))
    return f"An unknown number of {side} tokens" if total.value is None else f"{count(total)} {side} tokens"


def _calls(calls: list[ModelCall], worst: ModelCall) -> str:
    models = {call.model for call in calls}
    to = f" to {len(models)} models" if len(models) > 1 else f" to {one_line(worst.model, 50)}" if worst.model else ""
    return plural(len(calls), "call") + to


def _reasoning_share(calls: list[ModelCall]) -> float:
    reasoning = sum([call.usage.reasoning or 0 for call in calls])
    return reasoning and reasoning / (sum([call.usage.output or 0 for call in calls]) or 1)
