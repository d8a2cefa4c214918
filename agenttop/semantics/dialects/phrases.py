"""The wording by which errors and results reveal what they are."""

import re

# For lower-cased text: re.IGNORECASE would make it several times slower.
INVALID_ARGUMENTS = re.compile(
    r"validation ?(error|failed)|invalidtoolinput|invalidtoolarguments|zoderror"
    r"|invalid[ _](json[ _])?(tool[ _])?(input|arg|param)"
    r"|(missing|unexpected) (\d+ )?(required |keyword |positional )+(arg|param|propert|field)"
    r"|mandatory input parameters|did not match expected schema|(parse|parsing) (tool |function )?arguments"
    r"|error invoking tool .* with kwargs|argument parsing failed|is expected to be parsed to"
    r"|has type '\w+' but should be"
)
RATE_LIMIT = re.compile(r"\b429\b|rate.?limit|too many requests|resource.?exhausted|throttl", re.IGNORECASE)
TIMEOUT = re.compile(r"\b(408|504)\b|timed?.?out|deadline.?exceeded", re.IGNORECASE)
# A bare number in the 500s counts only where a status stands, and not in "max 512 tokens".
SERVER_ERROR = re.compile(
    r"(^(None )?|(status|code|http|error)\W{0,4})5\d\d\b|internal.?(server.?)?error|server.?error|overloaded"
    r"|bad.?gateway|service.?unavailable",
    re.IGNORECASE,
)

# What frameworks hand to the model in place of a result, at times without marking the span.
FRAMEWORK_FAILURES = ("An error occurred while running the tool", "Error executing tool", "Error invoking tool")
# Looser, for calls that have no span and so no status.
FAILURE_RESPONSE = re.compile(r"\s*(Call id: \S+\s+)?(\w*(Error|Exception)\b|error:|An error occurred|Traceback \()")

# What surrounds the part of an error that is worth reading.
ERROR_CLUTTER = re.compile(r"(?<=\S)\s*Traceback \(most recent call last\):.*", re.DOTALL)
CLASS_REPR = re.compile(r"<class '(?:\w+\.)*(\w+)'>")

# The repr of a LangChain ToolMessage, whose ids differ on every call.
TOOL_MESSAGE_REPR = re.compile(
    r"""(?:ToolMessage\()?content=(['"]?)(?P<content>.*?)\1,? (?:additional_kwargs|name|id|tool_call_id)=['"{]""",
    re.DOTALL,
)

REDACTED = re.compile(
    r"[\W_]*(redacted|masked|scrubbed[^\]]*|omitted|hidden|not specified)[\W_]*|\*{3,}", re.IGNORECASE
)
TRUNCATED = re.compile(r"[\[<(.…] ?truncated[^\n]{0,30}$", re.IGNORECASE)

# Span names that carry a tool's or an agent's name, and what surrounds it.
TOOL_NAME_AFFIX = re.compile(r"^(execute_tool|(MCP \w+ )?tools/call|running tool:?|Function:) +|\.tool$")
AGENT_NAME_AFFIX = re.compile(r"^(invoke_agent\b|agent_run\b|Agent run:) *|\.(agent|a?run|workflow|_execute_core)$")
# A span named after the tool's class says nothing of which tool ran.
TOOL_CLASS_NAME = re.compile(r"[A-Z]\w*Tool(\.\w+)?")
PLACEHOLDER = re.compile(r"\{([\w.]+)(?:![rs])?\}")
# A function that returns a stream, such as `OpenAI.astream_chat`.
STREAM_FUNCTION = re.compile(r"[._]a?stream(_\w+)?$")
MODEL_IN_NAME = re.compile(r"(?:chat|generate_content|text_completion|embeddings) (\S+)")
