"""The tokens and the cost that a span states, under whichever convention its instrumentation follows."""

from typing import Any

from runs_app.ingest.otlp.wire import Attributes
from runs_app.runs.messages import as_amount, as_count

INPUT = (
    *("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    *("ai.usage.inputTokens", "ai.usage.promptTokens"),
)
_OUTPUT = (
    *("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
    *("ai.usage.outputTokens", "ai.usage.completionTokens"),
)
_CACHE_READ = (
    *("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"),
    *("gen_ai.usage.details.cache_read_tokens", "llm.token_count.prompt_details.cache_read"),
    *("ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"),
)
_CACHE_WRITE = (
    *("gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens"),
    *("gen_ai.usage.details.cache_write_tokens", "llm.token_count.prompt_details.cache_write"),
    "ai.usage.inputTokenDetails.cacheWriteTokens",
)
_COST = ("llm.cost.total", "operation.cost", "gen_ai.usage.cost")
# A span has few of these names, so its own are looked up here. Of two for one amount, the earlier sorts last.
_PLACES = {
    name: (place, -rank)
    for place, names in enumerate((INPUT, _OUTPUT, _CACHE_READ, _CACHE_WRITE, _COST))
    for rank, name in enumerate(names)
}


def read(given: Attributes) -> tuple[tuple[int, int], tuple[int, int], float]:
    """Input and output; the parts of the input that were read from and written to the cache; and dollars."""
    stated: list[Any] = [0, 0, 0, 0, 0]
    for name in sorted(given.keys() & _PLACES.keys(), key=_PLACES.__getitem__):
        stated[_PLACES[name][0]] = (as_amount if name in _COST else as_count)(given[name])
    taken, written, cached, stored, cost = stated
    # The conventions count the cache within the input, but some pass on Anthropic's count, which does not.
    if cached + stored > taken:
        taken = as_count(taken + cached + stored)
    return (taken, written), (cached, stored) if taken else (0, 0), cost
