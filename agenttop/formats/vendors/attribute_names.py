"""The spelling of attribute keys, for the columns of a table whose headers have lost it."""

# Under these, conventions write keys in lower case.
CONVENTIONAL_NAMESPACES = frozenset(
    """
    gen_ai llm openinference openai langfuse langsmith traceloop agent tool input output embedding mcp
    session user enduser error exception http url server db service deployment host k8s
    """.split()  # noqa: SIM905
)
# The keys that decide a call's kind and cost. These are recognised with any case and punctuation.
CONVENTIONAL_NAMES = """
    gen_ai.operation.name gen_ai.provider.name gen_ai.system gen_ai.request.model gen_ai.response.model
    gen_ai.usage.input_tokens gen_ai.usage.output_tokens gen_ai.usage.prompt_tokens gen_ai.usage.completion_tokens
    gen_ai.usage.total_tokens gen_ai.usage.cache_read.input_tokens gen_ai.usage.cache_write.input_tokens
    gen_ai.usage.cache_creation.input_tokens gen_ai.usage.reasoning.output_tokens gen_ai.usage.cost
    gen_ai.response.time_to_first_chunk gen_ai.agent.name gen_ai.conversation.id
    gen_ai.tool.name gen_ai.tool.call.id gen_ai.tool.call.arguments gen_ai.tool.call.result
    openinference.span.kind llm.model_name llm.token_count.prompt llm.token_count.completion llm.token_count.total
    llm.token_count.prompt_details.cache_read llm.token_count.prompt_details.cache_write
    ai.operationId ai.model.id ai.model.provider ai.response.model ai.response.msToFirstChunk
    ai.response.providerMetadata ai.usage.inputTokens ai.usage.outputTokens ai.usage.promptTokens
    ai.usage.completionTokens ai.usage.cachedInputTokens ai.usage.reasoningTokens ai.telemetry.functionId
    ai.toolCall.name ai.toolCall.id ai.toolCall.args ai.toolCall.result
    mlflow.spanType mlflow.spanInputs mlflow.spanOutputs mlflow.chat.tokenUsage mlflow.llm.model
""".split()  # noqa: SIM905
