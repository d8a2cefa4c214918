"""Lets a command take several options as one argument, which Typer cannot."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

from msgspec import Struct


class OptionGroup(Struct, frozen=True):
    """Each field is annotated as a command's parameter would be."""


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees the fields of a group in place of the parameter that takes it, and lists them there in the help."""
    groups: dict[str, type[OptionGroup]] = {}
    parameters: list[Parameter] = []
    for name, parameter in signature(command).parameters.items():
        if isinstance(group := parameter.annotation, type) and issubclass(group, OptionGroup):
            groups[name] = group
            parameters += signature(group).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def gathering(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = group(**{field: arguments.pop(field) for field in group.__struct_fields__})
        command(**arguments)

    by_keyword = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters]
    gathering.__signature__ = Signature(by_keyword)  # type: ignore[attr-defined]
    gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathering
