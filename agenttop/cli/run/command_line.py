"""Tells `run`'s own flags from the command's words."""

from typing import Any

from typer.core import TyperCommand

from agenttop.model.errors import InputError


class RunCommand(TyperCommand):
    """What follows the program belongs to the program."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        typed = list(args)
        ctx.allow_interspersed_args = False
        rest = super().parse_args(ctx, args)
        words = ctx.params.get("arguments") or ()
        if words and typed[: -len(words)][-1:] != ["--"] and not ctx.resilient_parsing:
            # A budget that went to the agent instead would limit nothing, so this is no time to guess.
            own = {flag for parameter in self.params for flag in parameter.opts if flag.startswith("--")}
            if flag := next((name for word in words if (name := word.partition("=")[0]) in own), None):
                raise InputError(
                    f"{flag} comes after the command, where agenttop would ignore it; put it before the command, "
                    "or, if it is the command's own flag, put -- before the command"
                )
        return rest
