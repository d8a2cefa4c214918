"""The filters of a search, as fields to type in."""

import re

from textual.app import ComposeResult
from textual.containers import Grid, Horizontal
from textual.widgets import Input, Label

from agenttop.fleet.search import Filters
from agenttop.model.errors import InputError

# A field's id, label and default.
_FIELDS = (
    ("since", "since", "1h; try 2d"),
    ("until", "until", "now"),
    ("slower_than", "slower than", "any; try 5s"),
    ("service", "service", "any"),
    ("agent", "agent", "any"),
    ("errors", "errors only", "no; or yes"),
    ("session", "session", "any"),
    ("traceql", "TraceQL", "none; Tempo only"),
)
_LABELS = {f"--{name.replace('_', '-')}": label for name, label, _ in _FIELDS}


def with_field_names(message: str) -> str:
    """For a message that speaks of the command line's flags."""
    return re.sub(r"--[a-z-]+", lambda flag: _LABELS.get(flag[0], flag[0]), message)


class SearchForm(Grid):
    DEFAULT_CSS = """
    SearchForm { grid-size: 3; grid-rows: 1; grid-gutter: 0 1; height: 5; max-width: 150; padding: 1; }
    SearchForm Horizontal:last-child { column-span: 2; }
    SearchForm Label { width: 8; color: $text-muted; }
    SearchForm .long Label { width: 12; }
    SearchForm Horizontal:focus-within Label { color: $primary; text-style: bold; }
    SearchForm Input { width: 1fr; }
    """

    def compose(self) -> ComposeResult:
        for name, label, example in _FIELDS:
            with Horizontal(classes="long" if len(label) > 7 else ""):
                yield Label(label)
                yield Input(placeholder=example, id=name)

    def fill(self, **values: str) -> None:
        """The other fields are cleared."""
        for field in self.query(Input):
            field.value = values.get(field.id or "", "")

    def typed(self) -> dict[str, str]:
        return {field.id or "": field.value.strip() for field in self.query(Input)}

    def filters(self) -> Filters:
        typed = self.typed()
        errors = typed.pop("errors").lower()
        if errors not in ("", "n", "no", "false", "y", "yes", "true"):
            raise InputError("errors only: type yes or no")
        return Filters.parse(**typed, errors=errors.startswith(("y", "t")), limit=None)
