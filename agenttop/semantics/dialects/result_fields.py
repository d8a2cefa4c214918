"""The fields by which a tool's result tells how the call went. Names are in lower case and without underscores."""

SUCCESS_FLAGS = ("ok", "success", "succeeded", "successful", "issuccess")
ERRORS = ("error", "errormessage", "errortext", "exception")
NO_ERROR = ("false", "none", "null")
EXIT_CODES = ("exitcode", "exit", "returncode", "exitstatus")

# A kind is the framework's word on the call. A status may also be that of whatever the tool looked up.
KINDS = ("resulttype", "type")
FAILED_KINDS = frozenset(
    {"error", "error-text", "error-json", "tool-error", "failure", "execution-denied", "denied", "rejected"}
)
STATUSES = ("status", "outcome")
FAILED_STATUSES = frozenset({"error", "failed", "failure", "fail", "timeout", "outcome_failed"})
SUCCESS_WORDS = ("ok", "success")
# As many as LangChain's ToolMessage and its like have.
MOST_FIELDS_OF_A_MESSAGE = 14

# A result with none of these gives no verdict.
VERDICTS = frozenset(
    {*SUCCESS_FLAGS, *ERRORS, *EXIT_CODES, *KINDS, *STATUSES, "iserror", "errors", "metadata", "stderr", "timedout"}
)
# The fields that may stand beside an error, when the error is the whole answer.
ABOUT_ERROR = frozenset(
    {*ERRORS, *KINDS, *STATUSES, "errors", "message", "code", "detail", "details", "reason", "hint", "retryable"}
    | {"errorcode", "errortype", "statuscode", "traceback", "stack", "stacktrace", "retryafter", "jsonrpc", "tool"}
    | {"toolname", "suggestion", "validationerrors"}
)
# Where an envelope that is marked as failed keeps the explanation.
OUTPUTS = frozenset({"value", "output", "content", "text", "stdout", "stderr", "textresultforllm", "sessionlog"})
