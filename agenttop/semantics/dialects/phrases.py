"""The wording by which errors and results reveal what they are."""

import re

from agenttop.model.patterns import lazy_pattern

# For lower-cased text: re.IGNORECASE would make it several times slower.
INVALID_ARGUMENTS = lazy_pattern(
    r"validation ?(error|failed)|invalidtoolinput|invalidtoolarguments|zoderror"
    r"|invalid[ _](json[ _])?(tool[ _])?(input|arg|param)"
    r"|(missing|unexpected) (\d+ )?(required |keyword |positional )+(arg|param|propert|field)"
    r"|mandatory input parameters|did not match expected schema|(parse|parsing) (tool |function )?arguments"
    r"|error invoking tool .* with kwargs|argument parsing failed|is expected to be parsed to"
    r"|has type '\w+' but should be|must have required property"
)
# Whatever that matches has one of these, which are far quicker to look for.
INVALID_ARGUMENT_WORDS = ("valid", "zod", "missing", "expected", "mandatory", "pars", "kwargs", "has type", "required")
RATE_LIMIT = lazy_pattern(r"\b429\b|rate.?limit|too many requests|resource.?exhausted|throttl", re.IGNORECASE)
TIMEOUT = lazy_pattern(r"\b(408|504)\b|timed?.?out|deadline.?exceeded", re.IGNORECASE)
# A bare number in the 500s counts only where a status stands, and not in "max 512 tokens".
SERVER_ERROR = lazy_pattern(
    r"(^(None )?|(status|code|http|error)\W{0,4})5\d\d\b|internal.?(server.?)?error|server.?error|overloaded"
    r"|bad.?gateway|service.?unavailable",
    re.IGNORECASE,
)

CANCELLED = lazy_pattern(r"cancel|abort|client (disconnect|closed)", re.IGNORECASE)
# At the start of an error: what runtimes raise in the code that is running when it is cancelled or gets a signal.
STOPPED = lazy_pattern(
    r"(Error: )?(\w+\.)*(Cancell?ed(Error|Exception)|KeyboardInterrupt|SystemExit|\w*AbortError|InterruptedException"
    r"|\w*(Cancellation|OperationCanceled|TaskCanceled)Exception|context canceled|Cancelled via cancel scope"
    r"|(This|The) operation was aborted|Request was aborted|SIG(INT|TERM))\b"
)
# In a lower-cased finish reason.
TOKEN_LIMIT = lazy_pattern(r"\blength\b|max_?(output_|completion_)?tokens|context_window_exceeded")
# The same in a recorded answer. One with none of the words is not searched.
TOKEN_LIMIT_WORDS = ('"length"', '"max_tokens"', '"MAX_TOKENS"', ':"max_output', ': "max_output')
TOKEN_LIMIT_IN_ANSWER = lazy_pattern(
    r'"(?:finish_?[rR]eason|stop_?[rR]eason|reason)": ?"(?:length|max_tokens|MAX_TOKENS|max_output_tokens)"'
)
# Anthropic's first event of a stream already counts a few output tokens.
TOKENS_IN_FIRST_EVENT = 8

# Exceptions and results by which a framework pauses a run for a person, defers a call, or hands over to another agent.
CONTROL_FLOW = lazy_pattern(
    r"(Error: )?\*?(\w+\.)*("
    r"(Graph|Node|Tool|Agent|Human|Workflow|HITL)Interrupt\w{0,9}|Interrupt(?!:)"
    r"|[Ii]nterrupt(Exception|Error|Signal)|GraphBubbleUp|ParentCommand|\w*CallDeferred|Deferred(Tool)?Call\w{0,9}"
    r"|\w*(Approval|Confirmation|Input|Intervention|Elicitation)(Required|Pending|Needed)\w{0,9}|HumanFeedbackPending"
    r"|\w*(Requires|Needs)(Approval|Confirmation)\w{0,9}"
    r"|(Workflow|Run|Step|Agent|Tool|Flow)(Suspen(ded|sion)|Paused?)\w{0,9}|Suspend(Execution|Signal)\w{0,9}"
    r"|WaitingForEvent|\w*BreakpointException|(Agent)?Hand[oO]ff(Exception|Signal|Request(ed)?)?|ContinueAsNew\w{0,5}"
    r"|GeneratorExit|StopResponse|StopAgentRun|FinalAnswerException|SkipToolExecution|MiddlewareTermination"
    r")(?=[:(]|$)"
    r"|[(\[]*Interrupt\((value|id)=|Command\((graph|update|goto)=|interrupt (signal:|and rerun)"
    r"|.{0,16}\b[Tt]ool( call| \S{1,60})? requires (user |human )?(confirmation|approval)(?!.*\b(denied|rejected)\b)"
    # LangGraph.js writes the interrupts as JSON, and a stack trace has the exception's name on a later line.
    r'|\[\s*\{\s*("id": ?"[0-9a-f]{32}",\s*"value":|"value":(?s:.*?)"resumable":)'
    r"|(?s:.*?)\n(langgraph\.errors\.)?(Graph|Node)Interrupt: (?!(?s:.*)another exception occurred)"
)
# In the status of a result.
AWAITS_APPROVAL = lazy_pattern(
    r"(approval|confirmation|input)[ _-]?(required|requested|pending)|interrupt|deferred|paused"
    r"|(pending|awaiting|requires|needs)[ _-]?(approv|conf)"
)

# What frameworks hand to the model in place of a result, at times without marking the span.
FRAMEWORK_FAILURES = ("An error occurred while running the tool", "Error executing tool", "Error invoking tool")
# How a result begins that says the call failed or was refused.
FAILURE_OPENING = lazy_pattern(
    r"[\s*❌⚠️]{0,8}(?:"
    r"(?:(?:[a-z_]{1,40}\.){0,6}(?:[A-Z]\w{0,60})?(?:Error|Exception)|ERROR|error|fatal|MCP error -?\d+"
    r"|Tool (?:[Ee]xecution |call )?[Ee]rror)(?::\**\s*+| - )(?!\(?[Nn]one\b|0\b|null\b|false\b)"
    r"|\[(?:ERROR|Error|error)\] |<(?:tool_use_|tool_)?error>|Traceback \(most recent call last\)"
    r"|(?:An e|E)rror (?:occurred )?(?:while |in )?(?:executing|invoking|calling|running|parsing) "
    r"|I encountered an error while trying to use the tool|API request failed|Function failed\."
    r"|(?:The t|T)ool (?:call |execution |['\"`]\S{1,60} )failed|Command timed out|Unknown tool\b"
    r"|Invalid (?:input|arguments) for tool|\d+ validation errors? for |(?:\w{1,40}\()?(?:ok|success)=(?:False|0)\b"
    r"|(?:The u|U)ser (?:doesn't want to|(?:has )?(?:denied|rejected|declined) (?:to run |the |this )+(?:tool|command))"
    r"|The user (?:denied|rejected)|(?:Permission|(?:exec )?command|patch) (?:denied|rejected) by (?:the )?user"
    r"|(?:The t|This t|T)ool (?:call |execution )?(?:was |is )?(?:denied|rejected|not approved)"
    r")"
)
# Lines of other levels show that a text which begins with an error is a log that the tool fetched.
LOG_LINE = lazy_pattern(r"\n\[?(?:INFO|DEBUG)\b")
# An object with none of these says nothing of failure, and is not parsed.
FAILURE_WORDS = (
    *("rror", "RROR", "xit", "xception", "Traceback", "eturn", "ail", "FAIL", "imed", "timeout", "denied"),
    *("rejected", "declined", "not approved", "doesn't", "Unknown tool", "nvalid ", "fatal:"),
)
NOT_OK = lazy_pattern(r"(?:[oO]k|ucce(?:ss|ssful|eded))(?:=|\\?['\"]: ?\"?)(?:[fF]alse|0)|\"stderr\"")
WHOLE_NUMBER = lazy_pattern(r"-?[0-9]{1,9}")
# The end of the repr of an MCP result.
IS_ERROR_REPR = ("isError=True", "is_error=True")
# A shell tool states the exit code on a line of its own, before the command's output or after it.
EXIT_CODE_BEFORE = lazy_pattern(
    r"(?:(?:Chunk ID|Wall time|Command): [^\n]*\n)*"
    r"(?:Exit [Cc]ode:? |Process exited with code |Command failed with exit code "
    r"|exit status |Return code: |<returncode>)(-?\d{1,9})\b"
)
EXIT_CODE_AFTER = lazy_pattern(
    r"(?:^|\n)(?:[Ee]xit [Cc]ode:? |Command (?:exited|failed) with (?:exit )?code |[<\[][\w :]{0,40} with exit code )"
    r"(-?\d{1,9})[>\].]?(?:\s+(?:(?:Signal|Background PIDs|Process Group PGID): [^\n]*|</\w+>))*\s*\Z"
)
# What a shell tool adds that differs on every run of the same command.
SHELL_STAMP_WORDS = ("Wall time: ", "PGID: ", "<shellId: ")
SHELL_STAMPS = lazy_pattern(r"^(?:Chunk ID|Wall time|Process Group PGID): [^\n]*\n?|(?<=<)shellId: \w+ ", re.MULTILINE)
# Looser, for calls that have no span and so no status.
FAILURE_RESPONSE = lazy_pattern(r"\s*(Call id: \S+\s+)?(\w*(Error|Exception)\b|error:|An error occurred|Traceback \()")

# What surrounds the part of an error that is worth reading.
ERROR_CLUTTER = lazy_pattern(r"(?<=\S)\s*Traceback \(most recent call last\):.*", re.DOTALL)
CLASS_REPR = lazy_pattern(r"<class '(?:\w+\.)*(\w+)'>")

# The repr of a LangChain ToolMessage, whose ids differ on every call.
TOOL_MESSAGE_REPR = lazy_pattern(
    r"""(?:ToolMessage\()?content=(['"]?)(?P<content>.*?)\1,? (?:additional_kwargs|name|id|tool_call_id)=['"{]""",
    re.DOTALL,
)

REDACTED = lazy_pattern(
    r"[\W_]*(redacted|masked|scrubbed[^\]]*|omitted|hidden|not specified)[\W_]*|\*{3,}", re.IGNORECASE
)
TRUNCATED = lazy_pattern(r"[\[<(.…] ?truncated[^\n]{0,30}$", re.IGNORECASE)

# Span names that carry a tool's or an agent's name, and what surrounds it.
TOOL_NAME_AFFIX = lazy_pattern(r"^(execute_tool|(MCP \w+ |mcp )?tools/call|running tool:?|Function:) +|\.tool$")
AGENT_NAME_AFFIX = lazy_pattern(r"^(invoke_agent\b|agent_run\b|Agent run:) *|\.(agent|a?run|workflow|_execute_core)$")
# A coding agent's span for one turn, whose name is not that of the agent.
TURN_NAME = lazy_pattern(r"[\w-]+\.interaction|session_task\.turn")
# A span named after the tool's class says nothing of which tool ran.
TOOL_CLASS_NAME = lazy_pattern(r"[A-Z]\w*Tool(\.\w+)?")
PLACEHOLDER = lazy_pattern(r"\{([\w.]+)(?:![rs])?\}")
# A function that returns a stream, such as `OpenAI.astream_chat`.
STREAM_FUNCTION = lazy_pattern(r"[._]a?stream(_\w+)?$")
# The end of the path of a request to a model.
MODEL_ENDPOINT = lazy_pattern(
    r"(/(completions|responses|v1/messages|converse|converse-stream|invoke-with-response-stream|api/(chat|generate))"
    r"|/model/[^/]+/invoke|:(stream)?([gG]enerateContent|[rR]awPredict))/?($|\?)"
)
# The `call_type` of LiteLLM's span for a request to the provider begins with this.
LITELLM_REQUEST = "post <- "
# A span for one try at a request, such as LiveKit's `llm_request_run`.
ATTEMPT_NAME = lazy_pattern(r"(?i)(^|[._ ])(attempt|request_run)($|[._ :])")
USAGE_SUMMARY_NAME = lazy_pattern(r"[._ ]usage$")
WAITS_FOR_TOOLS = lazy_pattern(r"wait|blocking|drain|handle_tool", re.IGNORECASE)
MODEL_IN_NAME = lazy_pattern(r"(?:chat|generate_content|text_completion|embeddings) (\S+)")
