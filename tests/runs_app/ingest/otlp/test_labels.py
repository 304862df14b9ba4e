"""A trace's session, user, tags, metadata and times, where no capture of a real framework shows them."""

import json
from datetime import UTC, datetime

import pytest

from runs_app.models import Run
from tests.runs_app.spans import ASKED, agent, assembled, model, says, send, span, told, tool

CALL = model(ASKED, says("assistant", "In Lyon."))


def labelled(outer, inner=None):
    return assembled([span(1, 0, agent() | outer, at=(1, 9)), span(2, 1, CALL | (inner or {}))])[1]


@pytest.mark.parametrize(
    "given",
    [
        {"session.id": "s", "metadata": '{"thread_id": "other"}'},
        {"langfuse.session.id": "s"},
        {"traceloop.association.properties.chat_id": "s"},
        {"langsmith.metadata.session_id": "s", "langsmith.trace.session_id": "a project"},
        {"pydantic_ai.all_messages": "[]", "gen_ai.conversation.id": "x", "metadata": '{"session_id": "s"}'},
        {"thrice.session": "s", "session.id": "other"},
    ],
)
def test_the_session_is_the_one_that_the_application_named(given):
    assert labelled(given).session == labelled({}, given).session == "s"


def test_metadata_is_gathered_from_all_spans_and_the_outermost_decides():
    inner = {"metadata": json.dumps({"release": "old", "plan": {"seats": 3}, "user_id": 7, "group_id": None})}
    record = labelled({"thrice.metadata.release": "new", "group_id": "no session"}, inner)
    assert record.metadata == {"release": "new", "plan": {"seats": 3}}
    assert (record.user, record.session) == ("7", "")


def test_tags_past_the_limits_are_noted_and_the_rest_kept():
    record = labelled({"thrice.tags": "own", "tag.tags": ["x" * 61, *(f"t{n:02}" for n in range(20))]})
    assert record.tags == ["own", *(f"t{n:02}" for n in range(19))]
    assert f"{'x' * 61}, t19" in record.extra.values()


def test_a_secret_in_metadata_is_masked():
    record = labelled({"ai.telemetry.metadata.api_key": "a1B2c3D4e5F6g7H8i9", "metadata": "not JSON"})
    assert record.metadata == {"api_key": "[masked]"}


def test_the_times_are_those_of_the_spans_also_when_the_root_comes_late(api):
    noon = datetime(2025, 3, 1, 12, tzinfo=UTC)
    send(api, [span(2, 1, CALL, at=(noon.timestamp() + 2, noon.timestamp() + 3))])
    send(api, [span(1, 0, agent(), at=(noon.timestamp(), noon.timestamp() + 8))])
    run = Run.objects.get()
    assert (run.created_at, run.finished_at, run.seconds) == (noon, noon.replace(second=8), 8)


@pytest.mark.parametrize("named", [{"gen_ai.operation.name": "aembedding"}, {}])
def test_an_embedding_that_only_its_names_give_away_is_no_run(named):
    assert assembled([span(1, 0, {"gen_ai.request.model": "text-embedding-3-small"} | named)]) is None


def test_a_langchain_tool_that_reports_a_failure_has_failed():
    message = {"type": "tool", "data": {"type": "tool", "content": "No such parcel."}}
    message["data"] |= {"tool_call_id": "c1", "status": "error"}
    _, record = assembled([span(1, 0, tool(result=json.dumps(message)))])
    assert (told(record)[-1], record.steps[-1].is_error) == (("tool", "No such parcel."), True)
