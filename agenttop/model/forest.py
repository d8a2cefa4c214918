"""A trace while it is being assembled."""

from msgspec import Struct

from agenttop.model.span import Span
from agenttop.model.tree import children_of, top_down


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
        return top_down(children_of(self.parents))
