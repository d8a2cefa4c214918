"""Regular expressions that are compiled on first use.

A small report needs few of the package's patterns, and compiling them all would take a tenth of its time.
"""

import re
from typing import Any, AnyStr, cast


class _LazyPattern:
    def __init__(self, source: str | bytes, flags: int) -> None:
        self.pattern, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        """Runs once for each method, which is then an ordinary attribute."""
        if name.startswith("_"):
            raise AttributeError(name)
        method = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, method)
        return method


def lazy_pattern(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Like `re.compile`, for a module's constants. Call its methods: the functions of `re` do not accept it."""
    return cast("re.Pattern[AnyStr]", _LazyPattern(source, flags))
