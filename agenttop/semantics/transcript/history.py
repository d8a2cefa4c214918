"""Tells what is new in a prompt from the history that it repeats.

A prompt ends with what the user has just said, after the model's last answer or tool call. Position therefore decides
what is new, and a user who says the same thing twice is heard twice. Text is compared only where position cannot
tell: in a prompt that is sent again, and in a history that was cut, summarised or pasted into one message.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from agenttop.semantics.messages import Message

_SPEAKER = r"\W{0,3}(?:user|human|customer|assistant|ai|agent|bot|model|question|answer|q|a)[\W_]{0,3}?[:>\]]\**"
_SPEAKER_LABEL = re.compile(rf"\A\s*{_SPEAKER}\s*", re.IGNORECASE)
# A line that only frames pasted history: a heading, a tag or a rule.
_FRAME = re.compile(r"[\w #*\[\]()'-]{0,60}:|#+ [\w ]{0,40}|(?:</?[\w -]{1,40}> ?){1,4}|[-=*_`#]*")
_SUMMARY = re.compile(r"summar|compact|(earlier|previous|prior) (conversation|messages|turns)|so far", re.IGNORECASE)
_SUMMARY_WITHIN = 300
_MOST_UNANSWERED = 3
_WORD = re.compile(r"\w+")


class NewInPrompt(NamedTuple):
    """What a prompt adds to the transcript."""

    system: list[str]
    # History from turns that are not at hand.
    earlier: list[Message]
    user: list[str]


class _Said(NamedTuple):
    role: str
    text: str


class History:
    """What the user and the assistant have said so far."""

    def __init__(self) -> None:
        self._said: list[_Said] = []
        # Where in `_said` each wording last occurred.
        self._places: dict[tuple[str, str], int] = {}
        self._wording = cache(_wording)
        self._instructions: set[str] = set()
        self._turn_start = 0
        # The user's messages that ended the last prompt, until the model answers them.
        self._unanswered: list[str] = []

    def begin_turn(self) -> None:
        self._turn_start = len(self._said)

    def remember(self, role: str, text: str) -> None:
        self._places[role, self._wording(text)] = len(self._said)
        self._said.append(_Said(role, text))
        if role == "assistant":
            self._unanswered = []

    def knows(self, role: str, text: str) -> bool:
        return self._place(role, text) is not None

    def read(self, prompt: Sequence[Message], opens_run: bool) -> NewInPrompt:
        """Remembers what it returns. Only the prompt that opens an agent's run is searched for earlier turns."""
        instructions = [self._without_pasted(message.text) for message in prompt if message.role == "system"]
        messages = [message for message in prompt if message.role != "system" and message.kind != "thinking"]
        if messages and messages[-1].kind == "cut":
            past, latest = self._split_cut(messages[:-1])
        else:
            past, latest = self._split(messages)
        earlier = list(self._unseen(past)) if opens_run else []
        user = self._new(latest, past[-1] if past else None)
        if self._said and opens_run:
            candidates = [message.text for message in past[:2] if message.kind == "text"] if past else user[:-1]
            summaries = [text for text in candidates if self._is_summary(text)]
            instructions += summaries
            user = [text for text in user if text not in summaries]
            earlier = [message for message in earlier if message.text not in summaries]
        for message in earlier:
            if message.kind == "text":
                self.remember(message.role, message.text)
        for text in user:
            self.remember("user", text)
        self._unanswered = latest
        system = [text for text in dict.fromkeys(instructions) if text and text not in self._instructions]
        self._instructions.update(system)
        return NewInPrompt(system, earlier, user)

    def _place(self, role: str, text: str) -> int | None:
        return self._places.get((role, self._wording(text)))

    def _split(self, messages: list[Message]) -> tuple[list[Message], list[str]]:
        """The history, and the user's messages after it."""
        if len(messages) > 1 and self._is_prefill(messages[-1]) and messages[-2].role == "user":
            messages = messages[:-1]
        # The application may run tools for a question before it calls the model.
        said = next((at for at in reversed(range(len(messages))) if not _is_tool_use(messages[at])), -1)
        if said >= 0 and messages[said].role == "user" and not self.knows("user", messages[said].text):
            messages = messages[: said + 1]
        end = len(messages)
        while end and messages[end - 1].role == "user":
            # Some applications replay the assistant's answers in the user's role.
            if end < len(messages) and self.knows("assistant", messages[end - 1].text):
                break
            end -= 1
        latest = (self._without_pasted(message.text) for message in messages[end:])
        return messages[:end], [text for text in latest if text]

    def _split_cut(self, messages: list[Message]) -> tuple[list[Message], list[str]]:
        """The end of the prompt is lost, so a message that was heard before may well be history."""
        past, latest = self._split(messages)
        return past, [text for text in latest if not self.knows("user", text)]

    def _is_prefill(self, last: Message) -> bool:
        """The start of an answer, written for the model to continue."""
        return last.role == "assistant" and last.kind == "text" and not self.knows("assistant", last.text)

    def _new(self, latest: list[str], follows: Message | None) -> list[str]:
        """Of the user's messages at the end of a prompt, those that were not there when the prompt was last sent."""
        waiting, start = list(self._unanswered), 0
        for text in latest[:-1]:
            if text in waiting:
                waiting.remove(text)
            elif follows is not None or not self.knows("user", text):
                break
            start += 1
        answer = self._place("assistant", follows.text) if follows and follows.kind == "text" else None
        heard_since = max(self._turn_start, answer or 0)
        return [text for text in latest[start:] if (at := self._place("user", text)) is None or at < heard_since]

    def _unseen(self, past: list[Message]) -> Iterator[Message]:
        """What stands where nothing known is missing. In the place of something known, it is that message reworded."""
        previous, between = -1, list[Message]()
        for message in past:
            place = self._place(message.role, message.text) if message.kind == "text" else None
            if place is None:
                between.append(message)
                continue
            if place == previous + 1:
                yield from _whole_turns(between)
            previous, between = place, []
        if previous + 1 == len(self._said):
            yield from _whole_turns(between) if self._said else between

    def _is_summary(self, text: str) -> bool:
        known = self.knows("user", text) or self.knows("assistant", text)
        return not known and _SUMMARY.search(text, 0, _SUMMARY_WITHIN) is not None

    def _without_pasted(self, text: str) -> str:
        """A message without the history that was pasted into it. Quoting only an answer does not count as that."""
        start, end, roles = len(text), 0, set[str]()
        for age, (role, said) in enumerate(reversed(self._said)):
            if (found := _last_mention(text, said.strip(), start)) >= 0:
                start, end = found, end or found + len(said.strip())
                roles.add(role)
            elif roles or role == "assistant" or age == _MOST_UNANSWERED:
                break
        if len(roles) < 2 or "\n" not in text[start:end]:
            return text
        lines = (*text[:start].split("\n")[:-1], *text[end:].split("\n")[1:])
        return _SPEAKER_LABEL.sub("", "\n".join(line for line in lines if not _FRAME.fullmatch(line.strip())))


def _is_tool_use(message: Message) -> bool:
    return message.kind == "tool_call" or message.role == "tool"


def _whole_turns(messages: list[Message]) -> list[Message]:
    """From the first thing that the user said. What comes before it belongs to a turn that is at hand."""
    return next((messages[at:] for at, message in enumerate(messages) if message.role == "user"), [])


def _last_mention(text: str, part: str, before: int) -> int:
    """Where the part last occurs as whole words, or -1."""
    while part and (at := text.rfind(part, 0, before)) >= 0:
        if not (text[at - 1 : at].isalnum() or text[at + len(part) : at + len(part) + 1].isalnum()):
            return at
        before = at + len(part) - 1
    return -1


def _wording(text: str) -> str:
    """Equal for texts that differ only in case, spacing, punctuation or a label such as "User:"."""
    return " ".join(_WORD.findall(_SPEAKER_LABEL.sub("", text).casefold())) or text.strip()
