"""Lets a command take several options as one argument, which Typer cannot."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

from msgspec import Struct


class OptionGroup(Struct, frozen=True):
    """Each field is annotated as a command's parameter would be, and has a default."""


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees the fields of a group in place of the parameter that takes it, and lists them there in the help."""
    groups: dict[str, type[OptionGroup]] = {}
    parameters: list[Parameter] = []
    for name, parameter in signature(command).parameters.items():
        if isinstance(group := parameter.annotation, type) and issubclass(group, OptionGroup):
            groups[name] = group
            parameters += _parameters_of(group)
        else:
            parameters.append(parameter.replace(kind=Parameter.KEYWORD_ONLY))

    @wraps(command)
    def gathering(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = group(**{field: arguments.pop(field) for field in group.__struct_fields__})
        command(**arguments)

    gathering.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathering


def _parameters_of(group: type[OptionGroup]) -> list[Parameter]:
    """`signature(group)` would say the same, but adds milliseconds to every start."""
    return [
        Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=group.__annotations__[name])
        for name, default in zip(group.__struct_fields__, group.__struct_defaults__, strict=True)
    ]
