"""What spans and stretches of time are called, in settings, results and JSON alike."""

from enum import StrEnum


class Kind(StrEnum):
    AGENT = "agent"
    WORKFLOW = "workflow"  # Any other grouping span: a chain, step, turn or task.
    LLM = "llm"
    TOOL = "tool"
    RETRIEVAL = "retrieval"
    EMBEDDING = "embedding"
    RERANK = "rerank"
    PROMPT = "prompt"
    WAIT = "wait"
    OTHER = "other"


class Phase(StrEnum):
    INPUT_ASSEMBLY = "input_assembly"
    RETRIEVAL = "retrieval"
    PREFILL = "prefill"
    DECODE = "decode"
    TOOL_DISPATCH = "tool_dispatch"
    TOOL_EXECUTION = "tool_execution"
    RE_PREFILL = "re_prefill"
    LLM_UNSPLIT = "llm_unsplit"
    WAITING = "waiting"
    OTHER = "other"
    UNACCOUNTED = "unaccounted"

    @property
    def label(self) -> str:
        return _LABELS.get(self) or self.value.replace("_", " ")


_LABELS = {Phase.RE_PREFILL: "re-prefill", Phase.LLM_UNSPLIT: "model, unsplit"}

MODEL_PHASES = frozenset({Phase.PREFILL, Phase.RE_PREFILL, Phase.DECODE, Phase.LLM_UNSPLIT})


class Split(StrEnum):
    """How the border between a model call's prefill and decode is known."""

    MEASURED = "measured"
    ESTIMATED = "estimated"
    NONE = "none"


class Outcome(StrEnum):
    OK = "ok"
    ERROR = "error"
    INVALID_ARGS = "invalid_args"
