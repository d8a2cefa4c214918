"""What shortens each phase, when nothing more particular is known."""

from agenttop.model.vocabulary import Phase

LEVERS = {
    Phase.DECODE: "Ask for shorter output, lower the reasoning effort, or use a faster model.",
    Phase.PREFILL: "Shorten the prompt, and keep its start unchanged so that it is cached.",
    Phase.RE_PREFILL: "Trim tool results, cache the prompt, or take fewer turns.",
    Phase.LLM_UNSPLIT: "Make fewer or shorter calls, or use a faster model. Record the first token's time to see more.",
    Phase.TOOL_EXECUTION: "Speed it up, or give it a deadline.",
    Phase.RETRIEVAL: "Fetch fewer candidates, cache embeddings, or start retrieval earlier.",
    Phase.INPUT_ASSEMBLY: "Precompute or cache the parts of the prompt that do not change.",
    Phase.TOOL_DISPATCH: "Trim the validation and routing between the model's answer and the tool.",
    Phase.WAITING: "Add capacity, or shorten the queue, lock or approval that it waits on.",
    Phase.OTHER: "Speed it up, or move it off the request's path.",
    Phase.UNACCOUNTED: "No span says what ran: add spans there, then trim the framework's own work.",
}
