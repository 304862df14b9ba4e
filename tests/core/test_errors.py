import json

import pytest
from django.db import OperationalError

LIMIT = 32 * 1024 * 1024


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "says"),
    [
        ("GET", "/nothing", None, 404, "nothing at this address"),
        ("POST", "/nothing", {}, 404, "nothing at this address"),
        ("GET", "/runs/", None, 404, "nothing at this address"),
        ("GET", "/runs/987654", None, 404, "no such run"),
        ("DELETE", "/runs", None, 405, "not DELETE"),
        ("POST", "/rules", "{", 422, "not valid JSON"),
        ("POST", "/rules", b"\xff\xff", 422, "not valid JSON"),
        ("POST", "/rules", "[]", 422, "body"),
        ("POST", "/rules", "null", 422, "body"),
        ("POST", "/rules", None, 422, "required"),
        ("POST", "/rules", {"text": 5}, 422, "text:"),
        ("POST", "/rules", {"text": "Be brief.", "colour": "red"}, 422, "colour:"),
    ],
)
def test_every_api_error_is_one_detail(api, method, path, body, status, says):
    response = api.send(method, path, body)
    assert (response.status_code, list(response.json())) == (status, ["detail"])
    assert says in response.json()["detail"]


def test_a_wrong_method_is_told_the_right_ones(api):
    assert set(api.send("DELETE", "/runs")["Allow"].split(", ")) == {"GET", "POST"}


@pytest.mark.parametrize(
    ("error", "status"), [(OperationalError("private"), 503), (KeyError("private"), 500)]
)
def test_a_fault_gives_a_detail_and_no_insides(api, monkeypatch, error, status):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("rules_app.rules.services.create_rule", fail)
    api.client.raise_request_exception = False
    answered, detail = api.refused("POST", "/rules", text="Be brief.")
    assert answered == status
    assert "private" not in detail


def test_an_unknown_host_name_says_what_to_set(client):
    response = client.get("/sign-in", headers={"Host": "thrice.example.com"})
    assert response.status_code == 400
    assert "THRICE_URL" in response.text


def test_a_body_may_be_32_mb_and_no_more(api, pages):
    body = '{"text": "Be brief."}'
    assert api.send("POST", "/rules", body.ljust(LIMIT)).status_code == 201
    for response in (
        api.send("POST", "/rules", body.ljust(LIMIT + 1)),
        pages.submit("/rules/new", text="x" * LIMIT),
    ):
        assert response.status_code == 413
        assert "32 MB" in response.text


@pytest.mark.parametrize(("depth", "status"), [(100, 201), (101, 422), (50_000, 422)])
def test_json_may_be_nested_100_deep_and_no_more(api, depth, status):
    message = {"role": "user", "content": "Hi", "extra": "NESTED"}
    body = json.dumps({"agent": "writer", "task": "Hi", "output": "Hello", "messages": [message]})
    response = api.send(
        "POST", "/runs/report", body.replace('"NESTED"', "[" * (depth - 3) + "]" * (depth - 3))
    )
    assert response.status_code == status
    assert ("100 levels" in response.text) == (status == 422)


def test_nul_and_lone_surrogates_are_stored_and_found(api, report):
    run = report("a\x00b\ud800c")
    assert api.get(f"/runs/{run['id']}")["task"] == "a\ufffdb\ufffdc"
    assert len(api.items("/runs?q=a%00b")) == 1
