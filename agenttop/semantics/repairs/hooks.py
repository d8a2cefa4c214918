"""A hook may be recorded as a tool call. It is none, unless the hooks are all that records the tools."""

from agenttop.model.vocabulary import Kind
from agenttop.semantics.dialects import kinds
from agenttop.semantics.reading import Reading


def take_lone_hooks_for_tools(reading: Reading) -> None:
    if not reading.of_kind(Kind.TOOL):
        for span in reading.of_kind(Kind.OTHER):
            if reading.labels[span] is kinds.HOOK_MARKED_AS_TOOL:
                reading.relabel(span, kinds.TOOL)
