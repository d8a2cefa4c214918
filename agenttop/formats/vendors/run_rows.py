"""Rows that say in columns of their own what an agent did, as LangSmith's, Phoenix's and MLflow's do.

Those columns become the OpenInference attributes of the same meaning.
"""

from typing import Any

from agenttop.formats.times import instant
from agenttop.formats.values import plain_value, text
from agenttop.formats.vendors.columns import FlatRow, squashed
from agenttop.model.span import NS_PER_S


def _token_columns(*words: str) -> tuple[str, ...]:
    return tuple(form.format(word) for word in words for form in ("{}_tokens", "usage.{}_tokens"))


_KIND = "openinference.span.kind"
_ROLES = {
    **{
        name: name.upper() for name in ("llm", "tool", "chain", "agent", "retriever", "reranker", "embedding", "prompt")
    },
    **dict.fromkeys(("generation", "chatmodel", "llmcall"), "LLM"),
    **dict.fromkeys(("function", "toolcall"), "TOOL"),
    **dict.fromkeys(("workflow", "task", "parser"), "CHAIN"),
    "guardrail": "GUARDRAIL",
    "retrieval": "RETRIEVER",
}
_FIGURES = {
    "llm.model_name": ("model", "model_name", "extra.metadata.ls_model_name", "ls_model_name"),
    "llm.provider": ("provider", "model_provider", "extra.metadata.ls_provider", "ls_provider"),
    "llm.token_count.prompt": _token_columns("prompt", "input"),
    "llm.token_count.completion": _token_columns("completion", "output"),
    "llm.token_count.prompt_details.cache_read": ("prompt_token_details.cache_read", "cached_tokens"),
    "llm.token_count.prompt_details.cache_write": ("prompt_token_details.cache_creation",),
    "llm.token_count.completion_details.reasoning": ("completion_token_details.reasoning",),
    "llm.cost.total": ("total_cost", "cost_usd"),
}
_CONTENT = {"input": "input.value", "inputs": "input.value", "output": "output.value", "outputs": "output.value"}
# With one of these, the attributes already speak a dialect, and it knows better what its keys mean.
_DIALECT_KEYS = ("gen_ai.operation.name", "mlflow.spanType", "langfuse.observation.type", "langsmith.span.kind")


def describe_run(row: FlatRow, attributes: dict[str, Any], start_ns: int, levels: int) -> None:
    keys = [*row.layout.fields.get("role", ()), *row.layout.fields.get("kind", ())]
    written = {key: text(row.columns[key]) for key in keys}
    role = next(filter(None, (_ROLES.get(squashed(value)) for value in written.values())), None)
    if role is None or any(key in attributes for key in _DIALECT_KEYS):
        attributes |= {key: written[key] for key in row.layout.fields.get("role", ()) if written[key]}
        return
    attributes.setdefault(_KIND, role)
    _gather_content(row, attributes, levels)
    if role in ("LLM", "EMBEDDING"):
        keys_by_name = {squashed(key): key for key in attributes}
        for name, spellings in _FIGURES.items():
            if source := next(filter(None, map(keys_by_name.get, map(squashed, spellings))), None):
                attributes.setdefault(name, attributes.pop(source))
        if (first_token := instant(attributes.get("first_token_time"))) > start_ns > 0:
            attributes.setdefault("gen_ai.response.time_to_first_chunk", (first_token - start_ns) / NS_PER_S)


def _gather_content(row: FlatRow, attributes: dict[str, Any], levels: int) -> None:
    """Inputs and outputs are single values, however nested they are."""
    for column, source in row.layout.attributes.items():
        name = _CONTENT.get(source.lower())
        if name and name not in attributes and row.columns[column] is not None:
            for key in [key for key in attributes if key.partition(".")[0] == source]:
                del attributes[key]
            attributes[name] = plain_value(row.columns[column], levels)
