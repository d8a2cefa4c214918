"""What shortens each phase, and what to do about a model that fails. One run and a profile give the same advice."""

import re

from agenttop.model.patterns import lazy_pattern
from agenttop.model.vocabulary import Phase
from agenttop.semantics.calls.records import Failure

_APPROVAL = lazy_pattern("approv|permission|human|user|confirm", re.IGNORECASE)

LEVERS = {
    Phase.DECODE: "Ask for shorter output, lower the reasoning effort, or use a faster model.",
    Phase.PREFILL: "Shorten the prompt, and keep its start unchanged so that it is cached.",
    Phase.RE_PREFILL: "Trim tool results, cache the prompt, or take fewer turns.",
    Phase.LLM_UNSPLIT: "Make fewer or shorter calls, or use a faster model. Record the first token's time to see more.",
    Phase.TOOL_EXECUTION: "Speed it up, or give it a deadline.",
    Phase.RETRIEVAL: "Fetch fewer candidates, cache embeddings, or start retrieval earlier.",
    Phase.INPUT_ASSEMBLY: "Precompute or cache the parts of the prompt that do not change.",
    Phase.TOOL_DISPATCH: "Trim the validation and routing between the model's answer and the tool.",
    Phase.WAITING: "Add capacity, or shorten the queue, lock or approval that it waits on.",
    Phase.OTHER: "Speed it up, or move it off the request's path.",
    Phase.UNACCOUNTED: "No span says what ran: add spans there, then trim the framework's own work.",
}
MODEL_FAILURE_LEVERS = {
    Failure.RATE_LIMIT: "Raise the rate limit, spread the load, or fall back to another model sooner.",
    Failure.TIMEOUT: "Check the provider's health and the client's time limit, or fall back to another model sooner.",
    Failure.SERVER_ERROR: "Check the provider's health, or fall back to another model sooner.",
    Failure.OTHER: "Open the failed call: its error says what the model's server refused.",
}
UNSEEN_ATTEMPTS_LEVER = "Check the provider's rate limits and health."


def waiting_lever(name: str) -> str:
    if _APPROVAL.search(name):
        return "It waits for a person: approve safe calls by rule, or ask sooner."
    return LEVERS[Phase.WAITING]
