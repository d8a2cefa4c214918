"""How each dialect says what kind of span it is."""

import re
from enum import Enum, auto

from msgspec import Struct

from agenttop.model.patterns import lazy_pattern
from agenttop.model.vocabulary import Kind, Phase


class Trait(Enum):
    PLAN = auto()
    # Stands for no work of its own: a summary of other spans, or a log line.
    SYNTHETIC = auto()
    # The running part of the tool call above it.
    TOOL_BODY = auto()
    # A stage of the model call that runs at the same time, wherever it hangs.
    CALL_PART = auto()
    MARKED_AS_TOOL = auto()
    # The time between two turns of a conversation, when traces are read as one.
    BETWEEN_TURNS = auto()


class Label(Struct, frozen=True, gc=False):
    kind: Kind
    phase: Phase | None = None
    trait: Trait | None = None


AGENT, WORKFLOW, LLM, TOOL = Label(Kind.AGENT), Label(Kind.WORKFLOW), Label(Kind.LLM), Label(Kind.TOOL)
RETRIEVAL, EMBEDDING, RERANK = Label(Kind.RETRIEVAL), Label(Kind.EMBEDDING), Label(Kind.RERANK)
PROMPT, WAIT, OTHER = Label(Kind.PROMPT), Label(Kind.WAIT), Label(Kind.OTHER)
PLAN = Label(Kind.WORKFLOW, trait=Trait.PLAN)
SYNTHETIC = Label(Kind.OTHER, trait=Trait.SYNTHETIC)
TOOL_BODY = Label(Kind.TOOL, trait=Trait.TOOL_BODY)
CALL_PART = Label(Kind.OTHER, trait=Trait.CALL_PART)
# A user's script that runs around a tool call. Its time is its own, and so are its errors.
HOOK = Label(Kind.OTHER, Phase.OTHER)
HOOK_MARKED_AS_TOOL = Label(Kind.OTHER, Phase.OTHER, Trait.MARKED_AS_TOOL)


def _table(*rows: tuple[Label, str]) -> dict[str, Label]:
    return {value: label for label, values in rows for value in values.split()}


# Values are compared in lower case.
_TYPES = _table(
    (LLM, "llm chat_model generation"),
    (EMBEDDING, "embedding embedder"),
    (RETRIEVAL, "retriever retrieval"),
    (RERANK, "reranker"),
    (TOOL, "tool"),
    (AGENT, "agent"),
    (WORKFLOW, "chain workflow task function"),
    (PROMPT, "prompt"),
    (OTHER, "guardrail evaluator parser memory"),
)
OPERATIONS = _table(
    (LLM, "chat text_completion generate_content completion responses call_llm llm_call acompletion aresponses"),
    (LLM, "image image_generation generate_image"),
    (LLM, "audio speech aspeech text_to_speech transcription atranscription speech_to_text"),
    (EMBEDDING, "embeddings embedding embed"),
    (RETRIEVAL, "retrieval retrieve vectordb vector_db_retrieve"),
    (RERANK, "rerank"),
    (TOOL, "execute_tool mcp_tool_call tool_call"),
    (AGENT, "invoke_agent agent_call user_prompt system_prompt"),
    (WORKFLOW, "invoke_workflow create_agent execute_task agent_step execute_event_loop_cycle invoke_graph"),
    (WORKFLOW, "schedule_tool_calls model_generation model_step"),
    (PLAN, "plan"),
    (HOOK, "execute_hook"),
)
VERCEL_KEY = "ai.operationId"
_VERCEL = _table(
    (LLM, "ai.generatetext.dogenerate ai.streamtext.dostream ai.generateobject.dogenerate ai.streamobject.dostream"),
    (EMBEDDING, "ai.embed ai.embed.doembed ai.embedmany ai.embedmany.doembed"),
    (RERANK, "ai.rerank ai.rerank.dorerank"),
    (TOOL, "ai.toolcall"),
    (AGENT, "ai.generatetext ai.streamtext ai.generateobject ai.streamobject"),
)
# Claude Code's span types, which Qwen Code uses too.
_CLAUDE_CODE = _table(
    (LLM, "llm_request"),
    (TOOL, "tool"),
    (TOOL_BODY, "tool.execution"),
    (WAIT, "tool.blocked_on_user"),
    (AGENT, "interaction subagent"),
    (HOOK, "hook"),
)

BETWEEN_TURNS_NAME = "between turns"

# The first key with a listed value decides. A library's own key precedes the standard one, which some fill in wrongly.
BY_ATTRIBUTE: dict[str, dict[str, Label]] = {
    "logfire.span_type": _table((SYNTHETIC, "pending_span log")),
    "langsmith.span.kind": _TYPES,
    "openinference.span.kind": _TYPES,
    "langfuse.observation.type": _TYPES | {"event": SYNTHETIC},
    "mlflow.spanType": _TYPES,
    "nat.span.kind": _TYPES,
    "lmnr.span.type": _TYPES,
    "langwatch.span.type": _TYPES,
    "genkit:metadata:subtype": _TYPES | _table((LLM, "model"), (WORKFLOW, "flow")),
    "spring.ai.kind": _table((TOOL, "tool_call"), (WORKFLOW, "chat_client advisor")),
    VERCEL_KEY: _VERCEL,
    "mastra.span.type": _table((LLM, "model_inference"), (CALL_PART, "model_chunk")),
    "gen_ai.operation.name": OPERATIONS,
    "llm.request.type": OPERATIONS,
    "traceloop.span.kind": _TYPES,
    "mcp.method.name": {"tools/call": TOOL},
    "span.type": _CLAUDE_CODE | _table((LLM, "inference"), (TOOL, "agentic.tool.invocation")),
    # LiteLLM's own stages.
    "service": _table((CALL_PART, "router self")),
    "db.system": _table((RETRIEVAL, "chroma chromadb pinecone qdrant weaviate milvus lancedb marqo")),
}
# NeMo Agent Toolkit lets a team choose the prefix of its kind key.
KIND_KEY_SUFFIX, SUFFIX_TYPES = ".span.kind", _TYPES

# These names overrule the attributes, which call such spans tools or model calls.
MISLABELLED_NAMES = {"execute_tool (merged)": SYNTHETIC, "execute_tool (merged tools)": SYNTHETIC}
MISLABELLED_SUFFIXES = {
    "._prepare_chat_with_tools": PROMPT,
    "FunctionTool.task": TOOL,
    # A provider counts a prompt's tokens for nothing.
    **dict.fromkeys((".count_tokens", ".countTokens", "/CountTokens"), PROMPT),
}

# Scripts and callbacks around a tool call, which often carry the tool's name and id.
HOOK_NAME = lazy_pattern(r"(?i)(?!execute_tool )([\w-]+[.: ])*((pre|post|before|after)[_.]?tool\w*|hooks?)([.: ].*)?")

# For spans whose attributes say nothing. The first pattern to match the whole name decides.
BY_NAME: tuple[tuple[re.Pattern[str], Label], ...] = tuple(
    (lazy_pattern(pattern, re.DOTALL), label)
    for pattern, label in (
        *((rf"[\w-]+[_-](code|cli)\.{re.escape(name)}", label) for name, label in _CLAUDE_CODE.items()),
        *((f"(?i){re.escape(name)}", label) for name, label in _VERCEL.items()),
        (r"litellm_request|raw_gen_ai_request|call_llm|llm_request|run_sampling_request", LLM),
        (r"(generate_content|text_completion)( .*)?", LLM),
        (r"(execute_tool|tools/call|running tool:?)( .*)?", TOOL),
        (r"(invoke_agent|agent_run)( .*)?|agent run|session_task\.turn", AGENT),
        (r"invocation( .*)?|running \d* ?tools?|Received Proxy Server Request", WORKFLOW),
        (r"workflow\..*|(executor|edge_group)\.process.*", WORKFLOW),
        (r"(prefill|decode)_waiting", WAIT),
        (BETWEEN_TURNS_NAME, Label(Kind.WAIT, trait=Trait.BETWEEN_TURNS)),
        # A person is asked.
        (r"(?i)([\w-]+[. ])*(permission([._](ask|request|wait|prompt))?|blocked_on_user|elicitation/create)", WAIT),
        (
            r"(?i)([\w-]+[./ ])*(a?wait(ing)?|request|ask)[_ .](for[_ ])?(\w+[_ ])?(approval|permissions?|confirm\w*)",
            WAIT,
        ),
        (r"(?i)([\w-]+[. ])*(a?wait(ing)?[_ .](for[_ ])?(user|human)([_ ]\w+)?|human[_ .]input|can_use_tool)", WAIT),
        (r"(?i)([\w-]+[. ])*((retry|rate_limit)[_ .](sleep|wait|delay|backoff)|backoff)", WAIT),
        (r"(?i)([\w-]+[. ])*((human|user|tool)[_ .](approval|confirmation)|approval([_ .](wait|request))?)", WAIT),
        (r"execute_hook( .*)?", HOOK),
        # Logfire leaves the placeholders in its span names.
        (r"(Responses API|Chat [Cc]ompletion|Completion|Message) with \{.*", LLM),
        (r"Embedding Creation with \{.*", EMBEDDING),
        (r"Function: \{name\}", TOOL),
        (r"Agent run: \{name!r\}", AGENT),
        (r"haystack\.agent\.step\.llm", LLM),
        (r"haystack\.agent\.run", AGENT),
        # LlamaIndex names its spans Class.method.
        (r"[A-Z]\w*\.a?(stream_)?(chat|complete)", LLM),
        (r"[A-Z]\w*\._?a?get_\w*embedding\w*", EMBEDDING),
        (r"[A-Z]\w*\._?a?retrieve", RETRIEVAL),
        (r"[A-Z]\w*Rerank\w*\._?a?postprocess_nodes", RERANK),
        (r"\w*Tool\.(a?call|__call__)", TOOL),
        (HOOK_NAME.pattern, HOOK),
    )
)

# Grouping spans that are really something more specific.
AGENT_RUN_NAME = lazy_pattern(r"[A-Z]\w*Agent\.(run|workflow)")
PROMPT_TEMPLATE_NAME = lazy_pattern(r"(execute_task )?\w*PromptTemplate(\.task)?")
PLANNING_NAME = lazy_pattern(
    r"(?i)(\w+_(task|tool|agent) )?((re)?plan(ner|ning|_step)?|(make|update)_plan|write_todos|todowrite)(\.task)?"
)

# Tools that only wait for a person's answer. In lower case, and without underscores.
ASKING_TOOLS = frozenset(
    {"askuser", "askuserquestion", "askhuman", "human", "humaninput", "requestuserinput", "requestapproval"}
)

# LangGraph's and LangChain's names for the node that calls the model.
MODEL_NODE_NAMES = ("agent", "model")

PHASE_KEY = "agent.phase"
