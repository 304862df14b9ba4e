"""Each client against servers that misbehave."""

import json
import logging
import threading
from datetime import timedelta
from email.utils import format_datetime

import pytest
from django.db.models.functions import Now

from tests.llm.vendors import VENDORS, ask, error
from tests.support.servers import HANG_UP, Response, Server
from tests.support.stack import free_port
from thrice.core import clock
from thrice.llm.chat import Busy, ModelFault
from thrice.llm.models import Setback

KEY = "sk-secret/0123456789abcdef"


@pytest.fixture
def provider(connect, server, kind):
    return connect(server, kind=kind)


@pytest.mark.parametrize(
    "fault",
    [
        *(error(status) for status in (408, 409, 429, 500, 502, 503, 529)),
        error(400, headers={"x-should-retry": "true"}),
        HANG_UP,
        error(200, type="overloaded_error"),
        Response("<html>Bad gateway</html>"),
        Response(""),
        Response([]),
        Response({"choices": None, "content": None}),
        Response({"choices": [{"message": None}], "content": [7]}),
        Response({"choices": [{"message": {"content": "Half"}, "finish_reason": "error"}]}),
    ],
)
def test_a_passing_fault_is_retried(provider, server, fault):
    server.will(fault)
    assert ask(provider).text == "Done."
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        *((error(status), f"HTTP {status}: It went wrong") for status in (400, 401, 403, 404, 422)),
        (error(503, headers={"x-should-retry": "false"}), "HTTP 503"),
        (error(429, code="insufficient_quota"), "out of quota"),
        (error(400, "Your credit balance is too low."), "out of quota"),
        (error(400, code="context_length_exceeded"), "no longer fits"),
        (error(400, type="exceed_context_size_error"), "no longer fits"),
        (error(400, "prompt is too long: 210000 tokens"), "no longer fits"),
        (error(200, code=402), "It went wrong"),
        (error(200, type="authentication_error"), "It went wrong"),
        (error(400, "Unsupported value: 'temperature'"), "takes no temperature"),
        (error(400, "Use 'max_completion_tokens' instead."), "name of the length setting"),
        (Response("", 307, {"Location": "/elsewhere"}), "Redirects are not followed"),
        (error(429, headers={"Retry-After": "86400"}), "HTTP 429"),
    ],
)
def test_a_final_fault_is_named_and_not_retried(provider, server, fault, said):
    server.will(fault)
    with pytest.raises(ModelFault, match=said):
        ask(provider)
    assert len(server.requests) == 1


def test_retries_back_off_with_jitter_and_run_out(provider, server):
    server.default, waits = error(500), []
    with pytest.raises(ModelFault, match="HTTP 500"):
        ask(provider, waits=waits)
    assert len(server.requests) == 5
    shares = [wait / most for wait, most in zip(waits, [0.5, 1, 2, 4], strict=True)]
    assert all(0.75 <= share <= 1 for share in shares)
    assert len(set(shares)) > 1


def test_a_refused_connection_is_retried(provider):
    provider.base_url, waits = f"http://127.0.0.1:{free_port()}", []
    with pytest.raises(ModelFault, match="Could not connect"):
        ask(provider, waits=waits, tries=3)
    assert len(waits) == 2


def test_a_time_out_is_retried(provider, server):
    over = threading.Event()
    server.will(lambda request: over.wait(30) and HANG_UP)
    provider.timeout_seconds = 1
    assert ask(provider).text == "Done."
    over.set()


def test_the_wait_is_the_one_that_the_server_asks_for(provider, server):
    now, waits = clock.now().replace(microsecond=0), []
    asked = [
        {"retry-after-ms": "250", "Retry-After": "4"},
        {"Retry-After": "2"},
        {"Retry-After": format_datetime(now + timedelta(seconds=3), usegmt=True)},
        {"Retry-After": "-1"},
        {"Retry-After": "nan"},
    ]
    server.will(*(error(429, headers=headers) for headers in asked))
    with clock.at(now):
        ask(provider, waits=waits, tries=6)
    assert waits[:4] == [0.25, 2, 3, 0]
    assert 3 < waits[4] <= 5


def postponed(provider):
    with pytest.raises(Busy) as busy:
        ask(provider)
    Setback.objects.update(due_at=Now() - timedelta(seconds=1))
    return busy.value


def test_a_long_retry_after_postpones_the_call_but_not_for_ever(provider, server):
    server.default = error(429, headers={"Retry-After": "90"})
    assert [postponed(provider).seconds for _ in range(4)] == [90] * 4
    with pytest.raises(ModelFault, match="HTTP 429"):
        ask(provider)
    assert len(server.requests) == 5
    assert postponed(provider), "a resumed run has its tries afresh"


def test_a_success_forgets_earlier_postponements(provider, server):
    server.will(error(429, headers={"Retry-After": "90"}))
    postponed(provider)
    ask(provider)
    assert not Setback.objects.exists()


def test_identical_requests_do_not_use_up_each_others_tries(provider, server):
    server.default = error(429, headers={"Retry-After": "90"})
    for _ in range(8):
        with pytest.raises(Busy):
            ask(provider)


def test_missing_usage_is_estimated(provider, server, kind):
    server.will(VENDORS[kind]("x" * 400) | {"usage": None})
    reply = ask(provider)
    assert (reply.estimated, reply.output_tokens) == (True, 100)
    assert reply.input_tokens > 0
    assert not ask(provider).estimated


def test_the_reply_names_the_model_that_answered(provider, server, kind):
    server.will(VENDORS[kind]("Hi") | {"model": "really-2026"})
    assert [ask(provider).model, ask(provider).model] == ["really-2026", "asked-for"]


def test_temperature_is_sent_only_if_set_and_accepted(provider, server):
    ask(provider)
    ask(provider, temperature=0)
    provider.refuses_temperature = True
    ask(provider, temperature=0.5)
    assert [request.body.get("temperature", "none") for request in server.requests] == ["none", 0, "none"]


@pytest.mark.parametrize(
    "echo",
    [
        error(401, f"Incorrect key {KEY}"),
        Response(f"Bad key {KEY}", 500),
        Response({"debug": KEY}),
        Response(json.dumps({"error": {"message": KEY}}).replace("-", r"\u002d"), 401),
        error(429, KEY, {"Retry-After": "60"}),
    ],
)
def test_an_echoed_key_reaches_no_fault_or_log(provider, server, echo, monkeypatch, caplog):
    monkeypatch.setenv("THRICE_KEY_TEST", KEY)
    caplog.set_level(logging.INFO)
    provider.api_key_env, server.default = "THRICE_KEY_TEST", echo
    with pytest.raises((ModelFault, Busy), match=r"\[hidden\]") as fault:
        ask(provider)
    assert KEY in str(server.requests[0].headers)
    assert "0123456789" not in f"{fault.value}{caplog.text}"


def test_a_placeholder_key_does_not_damage_replies(provider, server, kind, monkeypatch):
    monkeypatch.setenv("THRICE_KEY_TEST", "ollama")
    provider.api_key_env = "THRICE_KEY_TEST"
    server.will(VENDORS[kind]("Install ollama."))
    assert ask(provider).text == "Install ollama."


def test_a_missing_key_is_named_and_nothing_is_sent(provider, server):
    provider.api_key_env = "THRICE_KEY_ABSENT"
    with pytest.raises(ModelFault, match="THRICE_KEY_ABSENT is not set"):
        ask(provider)
    assert not server.requests


def test_an_endless_reply_is_cut_off(connect):
    with Server(Response("x" * 17 * 2**20)) as server, pytest.raises(ModelFault, match="larger than 16 MB"):
        ask(connect(server))
