"""Everything about one span or gap, most useful first."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from agenttop.model.span import Attributes, Span
from agenttop.model.text import one_line
from agenttop.model.units import plural
from agenttop.semantics.attributes import as_text
from agenttop.semantics.calls.payloads import Payload, unwrap_arguments, unwrap_result
from agenttop.semantics.calls.records import ToolCall
from agenttop.semantics.messages import Message
from agenttop.tui.explorer import wording
from agenttop.tui.explorer.chart.outline import Node, Outline
from agenttop.tui.explorer.detail.facts import Fact, gap_facts, identity_facts, series_facts, span_facts
from agenttop.tui.explorer.detail.messages import SpanMessages
from agenttop.tui.explorer.detail.values import DetailLimits, readable, text_lines
from agenttop.tui.explorer.prepared import Prepared
from agenttop.tui.widgets.cells import Cell, Line, fit, rule, width_of, wrap

_LABEL_WIDTH = 8
_STACK_KEY = "exception.stacktrace"
_WHAT_IT_IS = {
    "text": "",
    "thinking": " thinks",
    "tool_call": " calls {tool}",
    "tool_result": " result of {tool}",
    "cut": " (cut short before it reached agenttop)",
}


class SpanDetail:
    def __init__(self, prepared: Prepared, width: int, limits: DetailLimits) -> None:
        self._prepared, self._analysis, self._width, self._limits = prepared, prepared.analysis, width, limits

    def lines(self, outline: Outline, node: Node, messages: SpanMessages | None) -> list[Line]:
        """`messages` is None while they are being read."""
        if node < 0:
            return list(self._facts(gap_facts(self._analysis, outline.gaps_of(node))))
        lines = list(islice(self._span(outline, node, messages), self._limits.lines_in_all))
        if len(lines) == self._limits.lines_in_all:
            lines.append([Cell(f"… {self._limits.hint}", "accent")])
        return lines

    def _span(self, outline: Outline, index: int, messages: SpanMessages | None) -> Iterator[Line]:
        analysis = self._analysis
        yield from self._exchange(messages)
        if index in outline.series:
            yield from self._facts(series_facts(analysis, outline.series[index]))
        yield from self._facts(span_facts(self._prepared, index))
        if analysis.is_virtual(index):
            return
        span = analysis.trace.spans[index]
        if index in analysis.tool_call_at:
            yield from self._payloads(analysis.tool_call_at[index])
        yield from self._stack_trace(span)
        yield from self._recorded_messages(messages)
        yield from self._section(f"Events ({len(span.events):,})", self._events(span))
        yield from self._section(f"Attributes ({len(span.attributes):,})", self._attributes(span.attributes))
        yield from self._section("Span", self._facts(identity_facts(analysis, index)))
        yield from self._section("Resource", self._attributes(span.origin.resource))

    def _facts(self, facts: Iterable[Fact]) -> Iterator[Line]:
        for label, (text, ink) in facts:
            for position, line in enumerate(wrap(text, self._width - _LABEL_WIDTH)):
                yield [Cell(fit("" if position else label, _LABEL_WIDTH), "quiet"), Cell(line, ink)]

    def _section(self, title: str, lines: Iterator[Line]) -> Iterator[Line]:
        if (first := next(lines, None)) is not None:
            yield from ([], rule([Cell(title, "strong")], self._width), first)
            yield from lines

    def _text(self, text: str, indent: int = 0) -> Iterator[Line]:
        return text_lines(text, self._width, self._limits.lines_of_text, self._limits.hint, indent)

    def _payloads(self, tool: ToolCall) -> Iterator[Line]:
        yield from self._section("Arguments", self._payload(tool.arguments, unwrap_arguments(tool.arguments)))
        if tool.result is not None or tool.error is None:
            yield from self._section("Result", self._payload(tool.result, unwrap_result(tool.result)))

    def _payload(self, recorded: Any, payload: Payload | None) -> Iterator[Line]:
        if recorded is None:
            yield [Cell("not recorded", "quiet")]
            return
        yield from self._text(readable(payload.value if payload else recorded, self._width))
        if payload and payload.cut:
            yield [Cell("cut short before it reached agenttop", "warning")]

    def _stack_trace(self, span: Span) -> Iterator[Line]:
        holders = (*(event.attributes for event in reversed(span.events)), span.attributes)
        if stack := next((as_text(holder[_STACK_KEY]) for holder in holders if holder.get(_STACK_KEY)), ""):
            most = max(self._limits.lines_of_text, 60)
            yield from self._section("Stack trace", text_lines(stack.rstrip(), self._width, most, self._limits.hint))

    def _exchange(self, messages: SpanMessages | None) -> Iterator[Line]:
        """Short, so that the figures below it stay in view."""
        if messages is None or messages.exchange is None or not any(messages.exchange):
            return
        most = self._limits.lines_of_attribute
        for label, text in zip(("asked", "answer"), messages.exchange, strict=True):
            lines = text_lines(text or "not recorded", self._width - _LABEL_WIDTH, most, self._limits.hint)
            for position, line in enumerate(lines):
                yield [Cell(fit("" if position else label, _LABEL_WIDTH), "accent"), *line]

    def _recorded_messages(self, messages: SpanMessages | None) -> Iterator[Line]:
        if messages is None:
            yield from ([], [Cell("Reading the messages…", "quiet")])
        else:
            yield from self._section("Output", self._messages(messages.output))
            yield from self._section("Input", self._messages(messages.input))

    def _messages(self, messages: list[Message]) -> Iterator[Line]:
        """The last ones, since the newest is what changed."""
        shown = messages[-self._limits.messages :]
        if earlier := len(messages) - len(shown):
            yield [Cell(f"… {plural(earlier, 'earlier message')}; {self._limits.hint}", "accent")]
        for message in shown:
            tool = one_line(message.tool or "a tool", 80)
            says = _WHAT_IT_IS[message.kind].format(tool=tool)
            failed = Cell(" (failed)" if message.failed else "", "alarm")
            yield [Cell(one_line(message.role, 40), "accent"), Cell(says, "quiet"), failed]
            if message.text:
                yield from self._text(readable(message.text, self._width - 2), indent=2)

    def _events(self, span: Span) -> Iterator[Line]:
        for event in span.events[: self._limits.events]:
            yield [Cell(wording.offset(self._analysis, event.time_ns), "quiet"), Cell(f" {event.name}", "accent")]
            facts = {key: value for key, value in event.attributes.items() if key != _STACK_KEY}
            yield from self._attributes(facts, indent=2)
        yield from self._rest(len(span.events) - self._limits.events)

    def _attributes(self, attributes: Attributes, indent: int = 0) -> Iterator[Line]:
        most, hint = self._limits.lines_of_attribute, self._limits.hint
        for key in sorted(attributes)[: self._limits.attributes]:
            name, text = Cell(" " * indent + key, "quiet"), as_text(attributes[key])
            inline = [name, Cell(f"  {text[: self._width]}")]
            if width_of(inline) <= self._width and "\n" not in text:
                yield inline
            else:
                yield [name]
                yield from text_lines(text, self._width, most, hint, indent + 2)
        yield from self._rest(len(attributes) - self._limits.attributes)

    def _rest(self, number: int) -> Iterator[Line]:
        if number > 0:
            yield [Cell(f"… and {number:,} more; {self._limits.hint}", "accent")]
