"""agenttop for scripts and notebooks. These names are the public interface; the rest of the package is not.

from agenttop.api import analyse, load

result = analyse(load("trace.json")[0])
print(result.findings[0]["title"])
"""

from agenttop.api.functions import analyse, load
from agenttop.api.result import Result
from agenttop.api.rows import summaries
from agenttop.model.errors import AgenttopError
from agenttop.model.trace import Trace

__all__ = ["AgenttopError", "Result", "Trace", "analyse", "load", "summaries"]
