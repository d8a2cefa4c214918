"""Failures that a person can act on. The command line prints the message and exits with the code."""


class AgenttopError(Exception):
    exit_code = 2


class InputError(AgenttopError):
    """Bad usage, a bad file or a bad setting."""


class LimitError(InputError):
    """The input is larger or deeper than a configured limit."""


class NoSpansError(InputError):
    """None of the files gave a span."""


class SourceError(AgenttopError):
    """A source could not be reached, or gave no usable answer."""

    exit_code = 3


class TraceNotFoundError(SourceError):
    """The source answered, and does not have the trace."""
