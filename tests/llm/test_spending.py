import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.template import Context, Template

from tests.llm.vendors import VENDORS, ask, error
from tests.support.clients import Api, Pages
from tests.support.servers import HANG_UP, Hanging, Response, completion
from tests.support.stack import free_port
from thrice.core import clock, outbound
from thrice.core.models import AuditEntry
from thrice.llm import calls, spending, usage
from thrice.llm.chat import Busy, Message, ModelFault, ModelRequest
from thrice.llm.models import Provider, Spending


@pytest.fixture
def priced(connect, model):
    """Ten cents a call."""
    return connect(model, input_price=5000, output_price=10_000)


def problems(api):
    return " ".join(problem["text"] for problem in api.get("/health")["problems"])


def used(tokens, **more):
    return completion("Done.") | {"usage": {"prompt_tokens": tokens, "completion_tokens": tokens, **more}}


def notice():
    return Template("{% load spending %}{% spending_cap_notice %}").render(Context()).strip()


def test_the_cap_stops_every_call_until_it_is_raised_or_the_day_ends(api, priced, model):
    api.put("/spending", daily_cap=1)
    for _ in range(10):
        assert not notice()
        ask(priced)
    with pytest.raises(Busy, match=r"cap of \$1.00 is reached") as busy:
        ask(priced, purpose="reflect")
    assert busy.value.seconds < 60
    assert "cap of $1.00 is reached" in notice()
    assert "spending cap" in api.post(f"/providers/{priced.pk}/test")["message"]
    assert len(model.requests) == 10
    with clock.at(clock.now() + timedelta(days=1)):
        ask(priced)
    assert api.put("/spending", daily_cap=2)["reached"] is False
    assert ask(priced).cost == pytest.approx(0.1)


def test_only_calls_already_under_way_pass_the_cap(transactional_db, api, priced, model):
    together = threading.Barrier(4, timeout=60)
    model.default = lambda request: str(together.wait())
    api.put("/spending", daily_cap=0.05)

    def call_twice(_):
        with suppress(Busy):
            ask(priced)
            ask(priced)
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(call_twice, range(4)))
    assert (len(model.requests), api.get("/spending")["spent"]) == (4, 0.4)
    assert "cap of $0.05 is reached: $0.40 was spent." in problems(api)


def test_the_ledger_is_by_day_provider_and_purpose_and_outlives_the_provider(api, pages, priced):
    with clock.at(clock.now() - timedelta(days=1)):
        ask(priced)
    ask(priced)
    ask(priced)
    api.post(f"/providers/{priced.pk}/test")
    priced.delete()
    lines = Api("viewer").items("/spending/ledger?days=1")
    assert [(line["provider"], line["purpose"], line["calls"], line["input_tokens"]) for line in lines] == [
        ("first", "test", 1, 10),
        ("first", "act", 2, 20),
    ]
    assert len(api.items("/spending/ledger")) == 3
    assert "<b>$0.30</b>" in pages.read("/models")


def test_the_page_sets_the_cap_and_warns_of_providers_without_prices(api, pages, priced, connect, model):
    connect(model, "unknown", input_price=1)
    connect(model, "free", input_price=0, output_price=0)
    assert "No price is known" not in pages.read("/models")
    assert "No price is known for <b>unknown</b>." in pages.submit("/models/cap", daily_cap="12.5").text
    assert api.get("/spending")["unpriced"] == ["unknown"]
    for bad in ("-1", "nan", "lots", "1e300"):
        assert spending.BAD_CAP in pages.submit("/models/cap", daily_cap=bad).text
    assert api.refused("PUT", "/spending", daily_cap=-1)[0] == 422
    pages.submit("/models/cap", daily_cap="")
    changes = AuditEntry.objects.filter(action="spending_cap.changed").order_by("pk")
    assert [entry.details["daily_cap"] for entry in changes] == ["none → $12.50", "$12.50 → none"]


@pytest.mark.parametrize("role", ["viewer", "reviewer", "operator"])
def test_only_an_admin_sets_the_cap(db, role):
    pages = Pages(role)
    assert "Save cap" not in pages.read("/models")
    assert pages.submit("/models/cap", daily_cap="1").status_code == 403
    assert Api(role).refused("PUT", "/spending", daily_cap=1)[0] == 403


def test_small_amounts_are_not_rounded_to_nothing():
    shown = [spending.dollars(amount) for amount in (0, 0.00001, 0.0042, 0.075, 0.05, 1234.5)]
    assert shown == ["$0.00", "under $0.0001", "$0.0042", "$0.075", "$0.05", "$1,234.50"]


def test_a_listed_model_needs_no_prices(api, pages, connect, model):
    provider = connect(model, model="gpt-4o")
    model.default = used(100_000)
    api.put("/spending", daily_cap=1)
    assert ask(provider).cost == pytest.approx(1.25)
    assert (api.get("/spending")["reached"], api.get("/spending")["unpriced"]) == (True, [])
    assert "$2.50 in, $10.00 out per million tokens, by the price list" in pages.read("/models")
    assert 'placeholder="2.5"' in pages.read(provider.get_absolute_url())


@pytest.mark.parametrize("answer", [used(100_000) | {"model": "gpt-4o-2024-08-06"}, used(1, cost=1.25)])
def test_an_unlisted_name_is_priced_by_what_its_server_says(api, connect, model, answer):
    model.default = answer
    assert ask(connect(model, model="our-deployment")).cost == pytest.approx(1.25)
    today = api.get("/spending")
    assert (today["spent"], today["assumed"], today["unpriced"]) == (1.25, 0, [])


@pytest.mark.database
@pytest.mark.parametrize(("price", "spent"), [(0, 0), (2, 0.04)])
def test_a_model_with_no_price_cannot_pass_the_cap_unseen(api, pages, connect, model, price, spent):
    provider = connect(model)
    model.default = used(10_000)
    ask(provider)
    assert "price" not in problems(api)
    api.put("/spending", daily_cap=0.5)
    with pytest.raises(Busy, match=r"\$0.90 is assumed for models that have no price"):
        ask(provider)
    assert "No price is known for first" in problems(api)
    assert "No price is known" in pages.read(provider.get_absolute_url())
    api.patch(f"/providers/{provider.pk}", name="renamed", input_price=price, output_price=price)
    today = api.get("/spending")
    assert (today["spent"], today["assumed"], today["reached"]) == (spent, 0, False)
    assert "cap" not in problems(api)


@pytest.mark.database
def test_a_reply_that_was_paid_for_but_unusable_counts(connect, server, kind):
    provider = connect(server, kind=kind, input_price=5000, output_price=10_000)
    server.will({"usage": VENDORS[kind]("Lost.")["usage"]})
    assert ask(provider).cost == pytest.approx(0.2)
    line = Spending.objects.get()
    assert (line.calls, line.failed_calls, line.estimated_calls, line.cost) == (2, 1, 0, pytest.approx(0.2))


@pytest.mark.parametrize(
    ("answer", "billed"),
    [(HANG_UP, 1), (Response('{"choices": [{"mess'), 1), (error(504), 1), (error(429), 0), (error(500), 0)],
)
def test_a_try_that_broke_off_is_estimated_and_a_refusal_is_free(priced, model, answer, billed):
    model.will(answer)
    with pytest.raises(ModelFault):
        ask(priced, tries=1)
    assert Spending.objects.filter(failed_calls=1, estimated_calls=1, cost__gt=0).count() == billed
    assert Spending.objects.count() == billed


def test_a_try_that_never_left_is_free(priced):
    priced.base_url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(ModelFault):
        ask(priced)
    assert not Spending.objects.exists()


def test_a_timed_out_try_counts_and_the_cap_stops_its_retries(api, connect):
    api.put("/spending", daily_cap=0.1)
    with Hanging() as server, pytest.raises(Busy, match="cap"):
        ask(connect(server, input_price=0, output_price=10_000, timeout_seconds=1), max_tokens=40)
    line = Spending.objects.get()
    assert (line.failed_calls, line.output_tokens) == (1, min(40, usage.TOKENS_A_SECOND))


def test_a_long_silence_is_not_booked_as_an_endless_reply(connect, monkeypatch):
    monkeypatch.setattr(usage, "TOKENS_A_SECOND", 10**6)
    with Hanging() as server, pytest.raises(ModelFault):
        calls.complete(
            connect(server, timeout_seconds=1), ModelRequest([Message("user", "Hi")], "act"), tries=1
        )
    assert Spending.objects.get().output_tokens == 4096


def test_a_cancelled_try_counts(connect):
    with Hanging() as server, outbound.interrupted_when(lambda: bool(server.open)):
        provider = connect(server, input_price=1, output_price=1)
        with pytest.raises(outbound.Interrupted):
            ask(provider)
    assert Spending.objects.get(cost__gt=0).failed_calls == 1


def test_the_default_time_out_is_sat_out_twice_or_once_before_a_fallback(connect, model, claude, monkeypatch):
    provider = connect(model, fallback=connect(claude, "second", "anthropic"))
    model.default = HANG_UP
    passed = SimpleNamespace(monotonic=lambda: len(model.requests) * provider.timeout_seconds)
    monkeypatch.setattr(calls, "time", passed)
    assert (ask(provider).provider, len(model.requests), provider.timeout_seconds) == ("second", 1, 600)
    with pytest.raises(ModelFault):
        ask(connect(model, "alone"))
    assert len(model.requests) == 3


@pytest.mark.database
def test_the_upgrade_lengthens_only_the_former_default_time_out(connect, model):
    for seconds in (30, 300):
        connect(model, str(seconds), timeout_seconds=seconds)
    import_module("thrice.llm.migrations.0002_paid_tries").wait_longer(
        apps, SimpleNamespace(connection=connection)
    )
    assert dict(Provider.objects.values_list("name", "timeout_seconds")) == {"30": 30, "300": 600}


@pytest.mark.parametrize(("preset", "free"), [("ollama", True), ("llama.cpp", True), ("openai", False)])
def test_a_local_preset_starts_as_free(pages, preset, free):
    assert ('name="output_price" value="0"' in pages.read(f"/models/new?preset={preset}")) == free
