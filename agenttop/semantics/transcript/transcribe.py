"""From the traces of a conversation to its entries."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

from agenttop.model.vocabulary import Kind
from agenttop.semantics.attributes import structured
from agenttop.semantics.calls.records import ModelCall, ToolCall
from agenttop.semantics.messages import Message, output_messages
from agenttop.semantics.reading import Reading
from agenttop.semantics.transcript.entries import TranscriptEntry
from agenttop.semantics.transcript.history import History
from agenttop.semantics.transcript.nesting import steps_in_reading_order
from agenttop.semantics.transcript.recorded import answer_in, joined, messages_of, prompt_of
from agenttop.semantics.transcript.tools import OpenCalls, executed, requested

# Some frameworks have the model give its answer by calling one of these tools.
_ANSWER_TOOLS = ("final_answer", "final_result")


def transcribe(readings: Iterable[Reading]) -> list[list[TranscriptEntry]]:
    """The entries that each trace adds. The traces must be in start order."""
    dialogue, replaced = _Dialogue(), set[TranscriptEntry]()
    turns = [_TurnReader(reading, replaced).read(dialogue) for reading in readings]
    return [[entry for entry in entries if entry not in replaced] for entries in turns]


class _Dialogue:
    """What lasts from one model call to the next: between the user and the agents, or inside one tool call."""

    def __init__(self) -> None:
        self.history = History()
        self.open_calls: defaultdict[str, OpenCalls] = defaultdict(OpenCalls)
        # The entry of the last answer, if its span did not record it. The next prompt may hold it.
        self.unrecorded: TranscriptEntry | None = None


class _TurnReader:
    def __init__(self, reading: Reading, replaced: set[TranscriptEntry]) -> None:
        self._reading, self._replaced = reading, replaced
        self._entries: list[TranscriptEntry] = []
        self._instructions: set[str] = set()
        self._begun_runs: set[int] = set()
        # By an agent's name, whether its last model call gave a final answer.
        self._answered: dict[str, bool] = {}

    def read(self, dialogue: _Dialogue) -> list[TranscriptEntry]:
        dialogue.history.begin_turn()
        # The dialogue at each depth, with the entry of the tool call in which it takes place.
        levels: list[tuple[_Dialogue, TranscriptEntry | None]] = [(dialogue, None)]
        callers: dict[TranscriptEntry, TranscriptEntry] = {}
        for step, depth in steps_in_reading_order(self._reading):
            if depth == len(levels):
                levels.append((_Dialogue(), self._entries[-1]))
            del levels[depth + 1 :]
            (current, caller), first = levels[depth], len(self._entries)
            if isinstance(step, ModelCall):
                self._add_model_call(step, current)
            else:
                self._add_tool_call(step, current)
            for entry in self._entries[first:]:
                entry.agent, entry.depth = self._reading.agents[step.agent].name, depth
                if caller is not None:
                    callers[entry] = caller
        for entry in self._entries:
            _recognise_answer(entry)
        self._replaced.update(entry for entry, caller in callers.items() if _repeats(entry, caller))
        return self._with_agent_spans(dialogue)

    def _add_model_call(self, call: ModelCall, dialogue: _Dialogue) -> None:
        reading, history = self._reading, dialogue.history
        prompt = prompt_of(reading, call.spans)
        output = messages_of(reading, call.spans, output_messages)
        name, opens_run = reading.agents[call.agent].name, call.agent not in self._begun_runs
        self._begun_runs.add(call.agent)
        if opens_run and self._answered.get(name):
            history.begin_turn()  # One trace holds several turns.
        results = [entry.text for entry in dialogue.open_calls[name].close(prompt) if entry.text]
        _recover_answer(dialogue, prompt)
        system, earlier, user = history.read(prompt, opens_run)
        self._entries += (
            TranscriptEntry("system", call.span, text) for text in system if text not in self._instructions
        )
        self._instructions.update(system)
        self._entries += _earlier_entries(earlier, call.span)
        said = [text for text in user if opens_run or not any(result in text for result in results)]
        self._entries += (TranscriptEntry("user", call.span, text.strip()) for text in said)
        self._answered[name] = self._add_output(call, output, dialogue, name)

    def _add_output(self, call: ModelCall, output: list[Message], dialogue: _Dialogue, agent: str) -> bool:
        """Returns whether it was a final answer."""
        entries, requests = [], [message for message in output if message.kind == "tool_call"]
        text = joined(message for message in output if message.kind in ("text", "cut") and message.role != "tool")
        if call.error is not None and structured(text) is not text:
            text = None  # An empty response, or the error again.
        if text or call.error is not None or not requests:
            entries.append(TranscriptEntry("assistant", call.span, text, error=call.error))
        if text and call.error is None:
            dialogue.history.remember("assistant", text)
        dialogue.unrecorded = entries[0] if not output and call.error is None else None
        for request in dict.fromkeys(requests) if requests and requests[0].call_id else requests:
            entries.append(requested(request, call.span))
            dialogue.open_calls[agent].ask(entries[-1], request.call_id)
        entries[0].model_call = call.span
        entries[0].thinking = joined(message for message in output if message.kind == "thinking")
        self._entries += entries
        return bool(text) and not requests

    def _add_tool_call(self, call: ToolCall, dialogue: _Dialogue) -> None:
        entry = executed(call, (call.asked_by or 0) if call.span is None else call.span)
        request = dialogue.open_calls[self._reading.agents[call.agent].name].run(entry, call)
        # An answer that was not recorded, and that a tool call follows, was the request for it.
        request, dialogue.unrecorded = request or dialogue.unrecorded, None
        if request is not None:
            self._replaced.add(request)
            entry.thinking = request.thinking
            entry.model_call = request.model_call if request.model_call == call.asked_by else None
        self._entries.append(entry)

    def _with_agent_spans(self, dialogue: _Dialogue) -> list[TranscriptEntry]:
        """Where the model calls do not have the question or the answer, a span that groups them may."""
        reading = self._reading
        inside_calls = reading.nearest_above(Kind.TOOL, Kind.LLM)
        groups = [span for span in reading.of_kind(Kind.AGENT, Kind.WORKFLOW) if inside_calls[span] < 0]
        agents = [span for span in groups if span in reading.agent_names or reading.keys[span].agent_name]
        # Each run of the first agent is an exchange of its own.
        place = [(reading.parents[span], reading.trace.spans[span].name) for span in agents]
        runs = [span for span, at in zip(agents, place, strict=True) if at == place[0]]
        if len(runs) < 2 or any(entry.role == "user" and not entry.depth for entry in self._entries):
            return self._completed(self._entries, sorted({0, *agents}.intersection(groups)), dialogue)
        parts: list[list[TranscriptEntry]] = [[] for _ in runs]
        for entry in self._entries:
            parts[max(bisect_right(runs, entry.span) - 1, 0)].append(entry)
        completed: list[TranscriptEntry] = []
        for run, part in zip(runs, parts, strict=True):
            if completed and completed[-1].role == "assistant":
                dialogue.history.begin_turn()
            completed += self._completed(part, [run], dialogue)
        return completed

    def _completed(
        self, entries: list[TranscriptEntry], groups: list[int], dialogue: _Dialogue
    ) -> list[TranscriptEntry]:
        reading, own = self._reading, [entry for entry in entries if not entry.depth]
        for span in () if any(entry.role == "user" for entry in own) else groups:
            if said := dialogue.history.read(prompt_of(reading, [span]), opens_run=False).user:
                start = next((at for at, entry in enumerate(entries) if entry.role != "system"), len(entries))
                entries[start:start] = [TranscriptEntry("user", span, text.strip()) for text in said]
                break
        blank = own[-1] if own and own[-1].is_blank else None
        for span in groups if blank or not reading.model_calls else ():
            answer = answer_in(messages_of(reading, [span], output_messages))
            # A span around nothing but tool calls returns their results.
            if answer and (blank or not own or structured(answer) is answer):
                if blank is None:
                    entries.append(blank := TranscriptEntry("assistant", span))
                blank.text, dialogue.unrecorded = answer, None
                dialogue.history.remember("assistant", answer)
                break
        return entries


def _repeats(entry: TranscriptEntry, caller: TranscriptEntry) -> bool:
    """A sub-agent's question is the argument of the tool that runs it, and its answer is the result."""
    text = (entry.text or "").strip()
    if entry.role == "assistant":
        return entry.error is None and caller.text is not None and text in caller.text
    given = caller.arguments.value if caller.arguments else None
    return entry.role == "user" and text in (given.values() if isinstance(given, dict) else (given,))


def _recognise_answer(entry: TranscriptEntry) -> None:
    if entry.tool in _ANSWER_TOOLS and entry.error is None and entry.arguments is not None:
        given = entry.arguments.value
        only = next(iter(given.values())) if isinstance(given, dict) and len(given) == 1 else None
        entry.text = only if isinstance(only, str) else entry.arguments.text
        entry.role, entry.tool, entry.arguments = "assistant", None, None


def _recover_answer(dialogue: _Dialogue, prompt: list[Message]) -> None:
    entry, dialogue.unrecorded = dialogue.unrecorded, None
    answer = next((message for message in reversed(prompt) if message.role == "assistant"), None) if entry else None
    if entry and answer and answer.kind == "text" and not dialogue.history.knows("assistant", answer.text):
        entry.text = answer.text
        dialogue.history.remember("assistant", answer.text)


def _earlier_entries(messages: list[Message], span: int) -> list[TranscriptEntry]:
    entries, calls = [], OpenCalls()
    for are_results, group in groupby(messages, lambda message: message.role == "tool"):
        if are_results:
            calls.close(list(group))
            continue
        for message in group:
            if message.kind == "tool_call":
                entries.append(requested(message, span))
                calls.ask(entries[-1], message.call_id)
            else:
                entries.append(TranscriptEntry("user" if message.role == "user" else "assistant", span, message.text))
    for entry in entries:
        entry.earlier = True
    return entries
