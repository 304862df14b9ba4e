import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest
from django.db import connection
from django.template import Context, Template

from tests.llm.vendors import ask
from tests.support.clients import Api, Pages
from thrice.core import clock
from thrice.core.models import AuditEntry
from thrice.llm import spending
from thrice.llm.chat import Busy


@pytest.fixture
def priced(connect, model):
    """Ten cents a call."""
    return connect(model, input_price=5000, output_price=10_000)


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
