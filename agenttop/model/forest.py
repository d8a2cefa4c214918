"""A trace while it is being assembled."""

from msgspec import Struct

from agenttop.model.span import Span
from agenttop.model.trace import NO_PARENT


class Forest(Struct):
    """The fields mean what they do in `Trace`."""

    spans: list[Span]
    warnings: list[str]
    parents: list[int] = []
    recorded: dict[int, Span] = {}
    unfinished: set[int] = set()

    def repair(self, index: int, repaired: Span) -> None:
        self.recorded.setdefault(index, self.spans[index])
        self.spans[index] = repaired

    def top_down(self) -> list[int]:
        """Every index, each after its parent's."""
        children: dict[int, list[int]] = {}
        for index, parent in enumerate(self.parents):
            children.setdefault(parent, []).append(index)
        order = children[NO_PARENT]
        for index in order:
            order += children.get(index, ())
        return order
