"""Summaries, placeholders and log lines are no work."""

from agenttop.model.vocabulary import Kind
from agenttop.semantics.dialects import kinds
from agenttop.semantics.reading import Reading, Repair


def set_aside_synthetic_spans(reading: Reading) -> None:
    for span in reading.of_kind(Kind.OTHER):
        if reading.labels[span].trait is not kinds.Trait.SYNTHETIC:
            continue
        if span in reading.children:
            reading.relabel(span, kinds.WORKFLOW)  # Real work hangs below it, so it has to be timed.
        elif reading.ends[span] > reading.starts[span] or reading.keys[span].tool_name:
            reading.note(Repair.SYNTHETIC, span)
