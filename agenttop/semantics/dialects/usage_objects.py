"""Field names inside usage objects, which providers and libraries write as JSON. A dot descends."""

INPUT = ("input_tokens", "prompt_tokens", "input", "promptTokens", "inputTokens", "prompt_token_count")
OUTPUT = ("output_tokens", "completion_tokens", "output", "completionTokens", "outputTokens", "candidates_token_count")
TOTAL = ("total_tokens", "total", "totalTokens", "total_token_count")
CACHED = (
    "input_tokens_details.cached_tokens",
    "prompt_tokens_details.cached_tokens",
    "input_token_details.cache_read",
    "cache_read_input_tokens",
    "input_cached_tokens",
    "input_cache_read",
    "cached_content_token_count",
    "cachedInputTokens",
    "cache_read",
)
CACHE_WRITE = (
    "input_tokens_details.cache_write_tokens",
    "input_token_details.cache_creation",
    "cache_creation_input_tokens",
    "input_cache_creation",
    "cache_creation",
)
REASONING = (
    "output_tokens_details.reasoning_tokens",
    "completion_tokens_details.reasoning_tokens",
    "output_token_details.reasoning",
    "output_reasoning_tokens",
    "output_reasoning",
    "thoughts_token_count",
    "reasoningTokens",
    "reasoning",
)
COST = ("total", "total_cost")
USAGE_IN_RESPONSE = ("usage", "usage_metadata", "replies.meta.usage")
MODEL_IN_RESPONSE = ("model", "model_version", "replies.meta.model")

# With this input field the buckets are Langfuse's own, which do not overlap unless the total says so.
DISJOINT_INPUT = "input"
# Anthropic's input count leaves out this field. MLflow uses the same name and includes it.
ANTHROPIC_CACHED = "cache_read_input_tokens"
INCLUSIVE_OBJECT_KEYS = frozenset({"mlflow.chat.tokenUsage"})
