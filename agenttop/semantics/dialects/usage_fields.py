"""The names under which providers and libraries record a call's tokens, tier and cost.

A field is named as in `Usage` or `Billing`. Names are compared without case, dots or underscores, so
`prompt_tokens_details.cached_tokens` also stands for `promptTokensDetails.cachedTokens`.
"""

from agenttop.model.patterns import lazy_pattern

# Paths inside a usage object. An attribute is read by the same table once one of USAGE_PREFIXES is taken off its key.
IN_USAGE = {
    "input": "input_tokens prompt_tokens input prompt_token_count input_token_count billed_units.input_tokens",
    "output": """
        output_tokens completion_tokens output candidates_token_count response_token_count output_token_count
        billed_units.output_tokens""",
    "total": "total_tokens total total_token_count",
    "cached": """
        cached_tokens cached_token_count cached_input_tokens cached_prompt_tokens cached_prompt_text_tokens
        cached_content_token_count cached_content_tokens cache_read cache_read_tokens cache_read_input_tokens
        cache_read_input_token_count prompt_cache_hit_tokens input_tokens.cached input_cached_tokens input_cache_read
        input_tokens_details.cached_tokens input_tokens_details.cache_read_input_tokens
        input_token_details.cached_tokens input_token_details.cache_read input_token_details.cache_read_tokens
        prompt_tokens_details.cached_tokens prompt_details.cache_read prompt_cached_tokens""",
    "cache_write": """
        cache_creation cache_creation_tokens cache_creation_input_tokens cache_write_tokens cache_write_token_count
        cache_write_input_tokens cache_write_input_token_count input_tokens.cache_write input_cache_creation
        input_cache_write_tokens input_tokens_details.cache_write_tokens input_token_details.cache_creation
        input_token_details.cache_write_tokens prompt_tokens_details.cache_write_tokens
        prompt_tokens_details.cache_creation_tokens prompt_details.cache_write prompt_cache_creation_tokens""",
    "cache_write_5m": """
        cache_creation.ephemeral_5m_input_tokens input_token_details.ephemeral_5m_input_tokens
        input_ephemeral_5m_input_tokens input_cache_creation_5m cache_creation.5m_input_tokens""",
    "cache_write_1h": """
        ephemeral_1h_input_tokens cache_creation.ephemeral_1h_input_tokens cache_creation.1h_input_tokens
        cache_creation_1h_tokens cache_write_1h_tokens cache_details.1h input_ephemeral_1h_input_tokens
        input_cache_creation_1h input_token_details.ephemeral_1h_input_tokens
        prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens""",
    "reasoning": """
        reasoning reasoning_tokens reasoning_token_count reasoning_output_tokens thinking_tokens thoughts_tokens
        thoughts_token_count output_reasoning output_reasoning_tokens output_tokens.reasoning
        output_tokens_details.reasoning_tokens output_tokens_details.thinking_tokens output_token_details.reasoning
        output_token_details.reasoning_tokens completion_tokens_details.reasoning_tokens
        completion_details.reasoning completion_reasoning_tokens""",
    # Gemini counts what its own tools put into the prompt apart from the prompt.
    "tool_input": "tool_use_prompt_token_count tool_token_count",
    "input_audio": """
        input_audio input_audio_tokens audio_input_tokens audio_prompt_tokens input_tokens_details.audio_tokens
        input_token_details.audio input_token_details.audio_tokens prompt_tokens_details.audio
        prompt_tokens_details.audio_tokens prompt_details.audio input_modality_audio input_modality_4""",
    "cached_audio": """
        audio.cache_read.input_tokens cache_audio_read_tokens audio_cache_tokens input_cached_audio_tokens
        input_token_details.cached_tokens_details.audio_tokens cache_tokens_details.audio""",
    "output_audio": """
        output_audio output_audio_tokens audio_output_tokens audio_candidates_tokens output_tokens_details.audio_tokens
        output_token_details.audio output_token_details.audio_tokens completion_tokens_details.audio_tokens
        completion_details.audio candidates_tokens_details.audio response_tokens_details.audio output_modality_audio
        output_modality_4""",
    "input_image": """
        input_image input_image_tokens image_input_tokens image_prompt_tokens input_tokens_details.image_tokens
        input_token_details.image_tokens prompt_tokens_details.image prompt_tokens_details.image_tokens
        prompt_details.image""",
    "cached_image": """
        image.cache_read.input_tokens image_cache_tokens input_token_details.cached_tokens_details.image_tokens
        cache_tokens_details.image""",
    "output_image": """
        output_image output_image_tokens image_output_tokens image_candidates_tokens output_tokens_details.image_tokens
        completion_tokens_details.image_tokens completion_details.image candidates_tokens_details.image
        output_modality_image output_modality_2""",
    "output_video": "video_output_tokens output_video_tokens video_candidates_tokens candidates_tokens_details.video",
    "web_searches": """
        web_searches web_search_requests server_tool_use.web_search_requests num_search_queries
        server_tool_use_details.web_search_requests prompt_tokens_details.web_search_requests
        server_side_tool_usage_details.web_search_calls tool_calls_details.search_web.invocation""",
    "file_searches": "server_side_tool_usage_details.file_search_calls",
    "other_hosted_tools": """
        code_execution_requests server_tool_use.code_execution_requests num_sources_used
        server_side_tool_usage_details.x_search_calls server_side_tool_usage_details.code_interpreter_calls""",
    "served_tier": "service_tier service_tier.type traffic_type",
    "speed": "speed",
    "region": "inference_geo",
    "billed_usd": "cost cost.total_cost estimated_cost",
    "billed_ticks": "cost_in_usd_ticks",
    # With a key of the caller's own, a gateway bills only its fee, and the provider bills the rest.
    "own_key": "is_byok",
    "upstream_usd": "cost_details.upstream_inference_cost market_cost",
    # LangChain sets this to 0 on an answer from its own cache.
    "langchain_usd": "total_cost",
}
USAGE_PREFIXES = (
    "gen_ai.usage.details.",
    "gen_ai.usage.",
    "gen_ai.aggregated_usage.details.",
    "gen_ai.aggregated_usage.",
    "llm.token_count.",
    "llm.usage.",
    "ai.usage.",
    "anthropic.usage.",
    "codex.turn.token_usage.",
    "codex.usage.",
)
# Any other library's key for a count ends in a name from the table, after a prefix such as `acme.usage.`.
OWN_USAGE_PREFIX = lazy_pattern(
    r"(?!.*(?:session|total|cumulative|context|estimate|budget|limit).*\.)[\w.]*?\b(?:usage|tokens|token_usage)\."
)
# A name that the table lacks, in its plain form, by the words in it. The first that fits decides, and None is no field.
BY_WORDS = tuple(
    (lazy_pattern(words), field)
    for words, field in (
        (r"cost|usd|ratio|rate|percent|duration|miss|uncached|non?cache|audio|image|video|text|ttl|ms$", None),
        (r"cache(d|.*)(write|creation).*1h", "cache_write_1h"),
        (r"cache(d|.*)(write|creation).*5m", "cache_write_5m"),
        (r"cache.*(write|creation)", "cache_write"),
        (r"cache.*(read|hittokens)|cached", "cached"),
        (r"(reasoning|thinking|thoughts?)(output)?tokens?(count)?$", "reasoning"),
    )
)
# Whole keys, by their shape.
BY_SHAPE = tuple(
    (lazy_pattern(shape), field)
    for shape, field in (
        (r"response\.service_tier$", "served_tier"),
        (r"\.service_tier$", "requested_tier"),
        (r"(openrouter|portkey|helicone|gateway)\.(usage\.)?(total_)?cost$|litellm[.-]response[-_]cost$", "billed_usd"),
    )
)
HOST_KEYS = ("server.address", "net.peer.name", "gen_ai.openai.api_base", "openai.api_base", "url.full", "http.url")
# Whole attribute keys, which come before the rule above.
IN_ATTRIBUTES = {
    "host": " ".join(HOST_KEYS),
    "upstream_model": "litellm.provider.model",
    "served_tier": """
        openai.response.service_tier gen_ai.openai.response.service_tier gen_ai.response.service_tier
        anthropic.response.service_tier anthropic.message.service_tier service_tier""",
    "requested_tier": """
        openai.request.service_tier gen_ai.openai.request.service_tier gen_ai.request.service_tier
        anthropic.request.service_tier""",
    "speed": "speed anthropic.request.speed",
    "cache_lifetime": "cache_ttl",
    "billed_usd": "litellm.cost.total gen_ai.cost.total_cost",
    "reported_usd": """
        llm.cost.total operation.cost gen_ai.usage.cost gen_ai.usage.total_cost gen_ai.usage.cost_usd cost_usd
        gen_ai.usage.cost.total gen_ai.usage.cost.amount gen_ai.cost.total_tokens""",
    "input_usd": "gen_ai.usage.input_cost llm.cost.prompt",
    "output_usd": "gen_ai.usage.output_cost llm.cost.completion",
    "cost_origin": "gen_ai.usage.cost.source",
    "currency": "gen_ai.usage.cost.currency",
    "replayed": "litellm.cache_hit",
    # These hold objects.
    "costs": "langfuse.observation.cost_details mlflow.llm.cost",
    "provider_metadata": "ai.response.providerMetadata",
    "settings": """
        llm.invocation_parameters langfuse.observation.model.parameters hidden_params request_data
        gen_ai.request.extra_body""",
    "usage_details": "gen_ai.usage.input_token_details gen_ai.usage.output_token_details",
}
# Before the name of a field. agenttop writes these where it drops the content that a call's usage was read from.
SETTLED_PREFIX = "agenttop.usage."
IN_COSTS = {"reported_usd": "total total_cost"}
# The settings of a request, and what LiteLLM notes about one.
IN_SETTINGS = {
    "host": "base_url api_base",
    "requested_tier": "service_tier service_tier.type",
    "speed": "speed",
    "billed_usd": "response_cost",
    "replayed": "cache_hit",
    "cache_key": "cache_key",
}
WORTH_PARSING_IN_SETTINGS = lazy_pattern(r"_tier|Tier|base_url|api_base|speed")
TEXT_FIELDS = frozenset(
    {"host", "upstream_model", "served_tier", "requested_tier", "speed", "region", "cache_lifetime", "cache_key"}
    | {"cost_origin", "currency"}
)
FLAG_FIELDS = frozenset({"replayed", "own_key"})

# Where a recorded answer keeps the provider's response: at the top, or in the wrapping of LangChain or Haystack.
RESPONSE_PATHS = (
    (),
    ("response",),
    ("raw",),
    ("generations", "message", "kwargs"),
    ("generations", "message", "kwargs", "response_metadata"),
    ("response_metadata",),
    ("llm_output",),
    ("replies", "meta"),
)
USAGE_IN_RESPONSE = ("usage", "usage_metadata", "usageMetadata", "token_usage")
TIER_IN_RESPONSE = ("service_tier", "serviceTier")
MODEL_IN_RESPONSE = ("model", "model_version", "modelVersion", "replies.meta.model")
ONE_HOUR_CACHE_IN_REQUEST = lazy_pattern(r'"ttl": ?"1h"')

# LangChain puts the tier into the names of its counts: `input_token_details.priority_cache_read`.
TIER_IN_NAME = lazy_pattern(r"(?P<side>(?:in|out)put(?:tokendetails)?)(?P<tier>priority|flex)(?P<part>.*)")
NO_TIER = ("", "auto", "null", "none")
STANDARD_TIERS = frozenset({"default", "standard", "standard_only", "normal", "on_demand"})

# Anthropic's and Bedrock's own input counts leave out what they report under these names.
CACHE_APART_NAMES = frozenset(
    {
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
        "cacheReadInputTokens",
        "cacheWriteInputTokens",
        "cacheReadInputTokenCount",
    }
)
# MLflow uses Anthropic's names, and includes the cache.
INCLUSIVE_OBJECT_KEYS = frozenset({"mlflow.chat.tokenUsage"})
GEMINI_CACHE_NAMES = frozenset({"cachedContentTokenCount", "cached_content_token_count"})
GEMINI_REASONING_NAMES = frozenset({"thoughtsTokenCount", "thoughts_token_count"})
# Claude Code's key for the input, which is Anthropic's own count.
INPUT_KEYS_WITHOUT_CACHE = frozenset({"input_tokens"})
# These are searched for in "scope provider model". The emitters pass the provider's count on as it is.
EMITTERS_WITHOUT_CACHE = lazy_pattern(
    r"^opentelemetry\.instrumentation\.(genai\.)?(bedrock|botocore)|^@traceloop/instrumentation-bedrock"
    r"|^\S*aws-sdk"
    r"|openlit.*(claude|bedrock)"
)
# Matched against "scope version". These record every cache read, and leave the count out when it is 0.
EMITTERS_THAT_OMIT_ZERO = lazy_pattern(
    r"pydantic-ai (?![01]\.)\d|opentelemetry\.instrumentation\.genai\.(openai|anthropic|bedrock|langchain) "
)
# LangChain.js added up the cache counts that the first and the last event of Anthropic's stream both carry.
EMITTERS_THAT_DOUBLE_CACHE = lazy_pattern(r"^@\S*langchain.*claude")
EMITTERS_WITHOUT_REASONING = lazy_pattern(r"openlit.*gemini")
# Up to version 5, the AI SDK passes these providers' counts on. Later versions write the second key.
AI_SDK_INPUT_KEYS = frozenset({"ai.usage.inputTokens", "ai.usage.promptTokens"})
AI_SDK_INCLUSIVE_KEY = "ai.usage.inputTokenDetails.noCacheTokens"
AI_SDK_PROVIDERS_WITHOUT_CACHE = lazy_pattern(r"anthropic\.messages|amazon-bedrock")
# Their output count always includes thinking, so what only the total shows is cached input.
TOTALS_WITH_CACHE = lazy_pattern(r"claude|bedrock")

# A cost recorded for a call through one of these is what the gateway billed, unless the emitter prices calls itself.
GATEWAYS = lazy_pattern(r"openrouter|litellm|portkey|helicone|requesty|bifrost|gateway")
OPENROUTER_ID_PREFIX = "gen-"
EMITTERS_WITH_OWN_PRICES = lazy_pattern(r"openlit|pydantic|logfire|mlflow")

# Tools that the provider runs for a fee, by the start of their name.
HOSTED_TOOLS = {
    "web_search": "web_searches",
    "google_search": "web_searches",
    "file_search": "file_searches",
    "code_interpreter": "other_hosted_tools",
    "image_generation": "other_hosted_tools",
    "x_search": "other_hosted_tools",
}
HOSTED_TOOL_SIGNS = ("server_tool_", '"builtin"', '"providerExecuted"')
