"""What real frameworks sent while they talked to `model.py`, as OTLP JSON with a request to a line.

| Capture | Made with |
|---|---|
| `agents-*` | openai-agents 0.30, with OpenInference's instrumentor 2.6 or Logfire 6.2 |
| `langgraph-*` | LangGraph 1.3, with OpenInference 0.1.90, LangSmith 0.18, Langfuse 5.4 or OpenLLMetry 0.62 |
| `pydantic-ai` | pydantic-ai 2.85 |
| `vercel-*` | `ai` 6.0 and 7.1: `generateObject`, `streamObject`, `generateText`, `embed` and `embedMany` |
| `openai-*` | opentelemetry-instrumentation-openai-v2 2.4b0, in its default and its experimental form |

Several end with a bare embedding.
"""

import gzip
import json
from pathlib import Path

import pytest

from runs_app.models import Run
from tests.runs_app.spans import post

FIRST_TURN = [
    ("system", "Be brief."),
    ("user", "Where is parcel 7?"),
    ("assistant", ""),
    ("tool", "Lyon"),
    ("assistant", "Parcel 7 is in Lyon."),
]
RELEASE = {"release": "1.4"}


def requests_in(name):
    packed = (Path(__file__).parent / "captures" / f"{name}.jsonl.gz").read_bytes()
    return [json.loads(line) for line in gzip.decompress(packed).splitlines()]


def replay(api, requests):
    for request in requests:
        answer = post(api, request, path="/v1/logs" if "resourceLogs" in request else "/v1/traces")
        assert (answer.status_code, answer.json()) == (200, {})
    return list(Run.objects.order_by("created_at"))


def said(run):
    return list(run.steps.values_list("kind", "text"))


@pytest.mark.parametrize(
    ("name", "tags", "metadata"),
    [
        ("agents-openinference", ["beta"], RELEASE),
        ("agents-logfire", [], RELEASE | {"service.version": "1.4", "deployment.environment.name": "prod"}),
        ("langgraph-openinference", [], RELEASE),
        ("langgraph-langsmith", ["beta"], RELEASE),
        ("langgraph-langfuse", ["beta"], RELEASE | {"environment": "prod", "plan": "pro"}),
        ("langgraph-openllmetry", [], RELEASE),
        ("pydantic-ai", [], RELEASE),
    ],
)
def test_two_turns_are_two_runs_of_one_session(api, name, tags, metadata):
    first, second = replay(api, requests_in(name))
    assert said(first) == FIRST_TURN
    assert said(second) == [*FIRST_TURN, ("user", "When will it come?"), ("assistant", "On Friday.")]
    assert (first.cost, second.cost) == pytest.approx((0.005, 0.0025))
    assert first.session == second.session
    # pydantic-ai makes up an id for the conversation.
    assert first.session == "chat-1" or (name == "pydantic-ai" and first.session)
    for run in (first, second):
        assert (run.user, run.tags, run.metadata) == ("u-7", tags, metadata)
        assert (run.finished_at - run.created_at).total_seconds() == pytest.approx(run.seconds, abs=1e-5)


@pytest.mark.parametrize("name", ["vercel-6", "vercel-7"])
def test_vercels_objects_are_answers_and_its_embeddings_no_runs(api, name):
    generated, streamed, text = replay(api, requests_in(name))
    for run in (generated, streamed):
        assert said(run) == [*FIRST_TURN[:2], ("assistant", '{"city":"Lyon"}')]
        assert (run.output, run.input_tokens) == ('{"city":"Lyon"}', 1000)
    assert (text.session, text.user, text.tags) == ("chat-1", "u-7", ["beta"])
    assert text.metadata["release"] == "1.4"
    assert text.cost == pytest.approx(0.005)


@pytest.mark.parametrize("name", ["openai-events", "openai-details"])
@pytest.mark.parametrize("order", [(0, 1), (1, 0), (0, 0, 1, 0, 1)])
def test_openais_logs_give_the_messages_whenever_they_come(api, name, order):
    requests = requests_in(name)
    [run] = replay(api, [requests[index] for index in order])
    assert said(run) == FIRST_TURN
    assert (run.task, run.session, run.input_tokens) == ("Where is parcel 7?", "chat-1", 2000)
