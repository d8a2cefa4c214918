"""An explanation as a document."""

from collections.abc import Iterator, Sequence

from agenttop.fleet.why.result import Cause, Explanation
from agenttop.model.units import plural
from agenttop.render.core.document import Block, Heading, Item, Items, Paragraph, Title, bullets, note_blocks
from agenttop.render.profile.blocks import period_text
from agenttop.render.why import context
from agenttop.render.why.sentences import (
    cause_details,
    cause_title,
    distinct_causes,
    error_text,
    example_lines,
    headline,
)

_MOST_ERRORS = 5


def why_blocks(explanation: Explanation, notices: Sequence[str]) -> Iterator[Block]:
    causes = distinct_causes(explanation)
    yield Title(headline(explanation))
    yield Paragraph(
        f"{plural(explanation.trace_count, 'run')} · {period_text(explanation.start_ns, explanation.end_ns)}", "quiet"
    )
    if causes:
        yield from bullets(cause_details(causes[0], explanation), "plain")
        yield from map(Paragraph, example_lines(causes[0]))
        yield from _causes("Other causes", causes[1:], explanation)
    if changes := list(context.side_change_texts(explanation)):
        yield Heading("Other changes")
        yield from bullets(changes, "plain")
    if not causes:
        yield from _causes("What has always set the worst runs apart", explanation.standing, explanation)
    yield from _context(explanation)
    yield from note_blocks([*notices, *context.list_warnings(explanation)], [])


def _causes(title: str, causes: Sequence[Cause], explanation: Explanation) -> Iterator[Block]:
    if causes:
        yield Heading(title)
        details = ([" ".join(cause_details(each, explanation)), *example_lines(each)] for each in causes)
        yield Items([Item(cause_title(each, explanation), text) for each, text in zip(causes, details, strict=True)])


def _context(explanation: Explanation) -> Iterator[Block]:
    told = {(group.operation, group.pattern, group.runs) for cause in explanation.causes for group in cause.errors}
    errors = [group for group in explanation.errors if (group.operation, group.pattern, group.runs) not in told]
    sections = {
        "Loops and unfinished runs": [context.stuck_text(each, explanation.end_ns) for each in explanation.stuck],
        "Spend": [
            *([context.split_text(explanation.cost_split)] if explanation.cost_split else []),
            *context.spenders_texts(explanation),
            *map(context.growth_text, explanation.growing_contexts),
        ],
        "Failed calls" if explanation.stretch_ns else "Failed calls in the whole period": list(
            map(error_text, errors[:_MOST_ERRORS])
        ),
    }
    for title, texts in sections.items():
        if texts:
            yield Heading(title)
            yield from bullets(texts, "plain")
