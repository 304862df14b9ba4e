"""The official exporter, and a real framework's spans, sent to a real web process."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from tests.support.servers import calling, completion


def in_full(reply):
    """OpenAI's own client insists on fields that Thrice's does without."""
    reply["choices"][0]["index"], reply["usage"]["total_tokens"] = 0, 15
    return reply | {"id": "reply", "object": "chat.completion", "created": 1, "model": "test-model"}


@pytest.mark.database
def test_pydantic_ai_through_the_official_exporter_is_a_run_that_outlives_a_kill(stack, model):
    # Here, since importing them takes seconds.
    from pydantic_ai import Agent
    from pydantic_ai.capabilities import Instrumentation
    from pydantic_ai.models.instrumented import InstrumentationSettings
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    def track(parcel: int) -> str:
        return f"Parcel {parcel} is in Lyon"

    async def work():
        return await agent.run("Where is parcel 7?")

    web = stack.web()
    headers = {"Authorization": stack.api.headers["Authorization"]}
    exporter = OTLPSpanExporter(
        f"{stack.url}/v1/traces", headers=headers, timeout=60, compression=Compression.Gzip
    )
    tracing = TracerProvider()
    # A request for each span, as each ends.
    tracing.add_span_processor(SimpleSpanProcessor(exporter))
    model.will(in_full(calling("track", parcel=7)), in_full(completion("In Lyon.")))
    agent = Agent(
        OpenAIChatModel("test-model", provider=OpenAIProvider(base_url=f"{model.url}/v1", api_key="none")),
        name="parcel-bot",
        instructions="Be brief.",
        tools=[track],
        capabilities=[Instrumentation(InstrumentationSettings(tracer_provider=tracing))],
    )
    # On a thread, since the browser tests leave an event loop running on this one.
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(asyncio.run, work()).result()
    tracing.shutdown()
    web.kill()
    web.wait()
    stack.web()

    [run] = stack.get("/runs")["items"]
    assert (run["agent"], run["task"], run["output"]) == ("parcel-bot", "Where is parcel 7?", "In Lyon.")
    assert (run["model"], run["tool_calls"]) == ("test-model", 1)
    assert run["input_tokens"] == result.usage.input_tokens > 0
    assert [(step["kind"], step["text"]) for step in stack.get(f"/runs/{run['id']}/steps")["items"]] == [
        ("system", "Be brief."),
        ("user", "Where is parcel 7?"),
        ("assistant", ""),
        ("tool", "Parcel 7 is in Lyon"),
        ("assistant", "In Lyon."),
    ]
