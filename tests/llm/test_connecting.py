"""Listing a server's models, and testing the connection."""

from itertools import count
from types import SimpleNamespace

import pytest

from tests.llm.imitations import Claude, OpenAI, deepseek
from tests.llm.vendors import error
from tests.support.servers import Response
from thrice.llm import connection_test


@pytest.fixture
def tested(api, connect, model):
    def tested(kind="openai"):
        result = api.post(f"/providers/{connect(model, kind=kind).pk}/test")
        return (result["ok"], result["answers"], result["calls_tools"]), result["message"]

    return tested


@pytest.mark.parametrize(
    ("kind", "imitation"),
    [("openai", OpenAI()), ("responses", OpenAI()), ("anthropic", Claude()), ("openai", deepseek)],
)
def test_a_tool_is_called_and_its_result_is_sent(tested, model, kind, imitation):
    model.default = imitation
    assert tested(kind) == (
        (True, True, True),
        "asked-for called a tool, took its result and answered “Done.”",
    )


@pytest.mark.parametrize(
    ("script", "outcome", "said"),
    [
        (
            [error(400, "m does not support tools")],
            (False, True, False),
            "without tools can use it. A request",
        ),
        ([deepseek, error(400, "Bad role.")], (False, True, False), "the result failed: HTTP 400: Bad role."),
        ([], (True, True, False), "did not call the tool"),
        ([error(401, "Bad key.")], (False, False, False), "Bad key."),
    ],
)
def test_it_says_which_part_did_not_work(tested, model, script, outcome, said):
    model.will(*script)
    found, message = tested()
    assert (found, said in message) == (outcome, True), message


def test_all_its_requests_share_one_minute(connect, model, monkeypatch):
    clock, given = count(0, 25), []
    monkeypatch.setattr(
        connection_test, "time", SimpleNamespace(monotonic=clock.__next__, sleep=given.append)
    )
    model.default = OpenAI()
    result = connection_test.run(connect(model, timeout_seconds=600))
    assert (result.ok, result.message, len(model.requests)) == (
        False,
        "The test was stopped after 60 seconds.",
        2,
    )


def test_models_are_listed_through_all_pages_without_the_retired(api, connect, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-0123456789")
    gone = [{"id": "old", "lifecycle": "retired"}, {"id": "older", "shutdown_date": "2020-01-01"}]
    model.will(
        {"data": [{"id": "b"}, *gone], "has_more": True, "last_id": "older"},
        {"data": [{"id": "a", "shutdown_date": "2999-01-01"}], "has_more": False},
    )
    provider = connect(model, kind="anthropic", api_key_env="ANTHROPIC_API_KEY")
    assert api.items(f"/providers/{provider.pk}/models") == [{"id": "a"}, {"id": "b"}]
    assert [request.path for request in model.requests] == ["/v1/models", "/v1/models?after_id=older"]
    assert model.requests[1].headers["x-api-key"] == "sk-ant-0123456789"


@pytest.mark.parametrize(
    ("answer", "status", "said"),
    [
        ({"data": [{"id": "small"}]}, 200, "small"),
        ([{"id": "small"}], 200, "small"),
        ({"data": None}, 200, "lists no models"),
        (error(401, "Bad key."), 422, "Bad key."),
        (Response("<html>"), 422, "no list of models"),
        ({"data": [7]}, 422, "no list of models"),
        ({"data": [{"id": "a"}], "has_more": True}, 422, "did not come to an end"),
    ],
)
def test_a_server_is_listed_before_it_is_saved(api, pages, model, answer, status, said):
    model.default, server = answer, {"kind": "responses", "base_url": f"{model.url}/v1"}
    assert said in pages.submit("/models/names", **server).text
    assert api.send("POST", "/providers/models", server).status_code == status


def test_listing_sends_no_secret_but_a_models_key(api, pages, model):
    server = {"kind": "openai", "base_url": model.url, "api_key_env": "THRICE_SECRET_KEY"}
    assert api.refused("POST", "/providers/models", **server)[0] == 422
    assert "Key variable: Give the name" in pages.submit("/models/names", **server).text
    assert not model.requests


def test_an_address_at_which_no_api_answers_is_named_as_the_cause(api, connect, model):
    model.default = Response("404 page not found", 404)
    assert "usually ends in /v1" in api.post(f"/providers/{connect(model).pk}/test")["message"]
