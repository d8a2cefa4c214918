"""Walks over a forest given as each node's parent index."""

from collections.abc import Iterator, Sequence

from agenttop.model.trace import NO_PARENT


def children_of(parents: Sequence[int]) -> dict[int, list[int]]:
    """Leaves have no entry. The roots are listed under NO_PARENT."""
    children: dict[int, list[int]] = {}
    for node, parent in enumerate(parents):
        if parent in children:
            children[parent].append(node)
        else:
            children[parent] = [node]
    return children


def top_down(children: dict[int, list[int]]) -> list[int]:
    """Every node, each after its parent."""
    order = list(children.get(NO_PARENT, ()))
    for node in order:
        if node in children:
            order += children[node]
    return order


def subtree(children: dict[int, list[int]], node: int) -> Iterator[int]:
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += children.get(node, ())
