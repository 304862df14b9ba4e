import re
from dataclasses import asdict

import pytest

from tests.llm.vendors import error, message
from tests.support.clients import Api, Pages
from thrice.core.models import AuditEntry
from thrice.llm.models import Provider, Spending
from thrice.llm.presets import PRESETS

OPTIONS = {
    "max_tokens_field": "max_completion_tokens",
    "refuses_temperature": True,
    "timeout_seconds": 20,
    "rate_limit": 50,
    "rate_window_seconds": 10,
    "max_concurrent": 4,
    "fallback": "loopback",
    "input_price": 3,
    "cached_input_price": 0.3,
    "cache_write_price": 3.75,
    "output_price": 15,
}


@pytest.fixture
def basics(model):
    return {"name": "main", "kind": "openai", "base_url": model.url, "model": "m"}


def test_an_agent_runs_on_anthropic_connected_with_the_fewest_fields(api, claude, carry_on):
    claude.will(message("A post.", model="claude-real"))
    api.post("/providers", name="claude", kind="anthropic", base_url=claude.url, model="claude")
    api.post("/agents", slug="writer", provider="claude", instructions="You write posts.")
    run = carry_on(api.post("/runs", agent="writer", task="Write."))
    assert (run["output"], run["input_tokens"]) == ("A post.", 10)
    assert "You write posts." in claude.requests[0].body["system"][0]["text"]


def test_every_option_is_saved_through_either_entry_point(api, pages, provider, basics):
    api.post("/providers", **basics, **OPTIONS)
    page = pages.submit("/models/new", **basics | OPTIONS | {"name": "typed"}).text
    assert '<option value="loopback" selected>' in page
    for saved in api.items("/providers")[:2]:
        assert {name: saved[name] for name in OPTIONS} == OPTIONS
    assert "Falls back to <bdi>loopback" in pages.read("/models")


def test_options_go_back_to_their_defaults_and_changes_are_audited(api, pages, provider, basics):
    first, second = (api.post("/providers", **basics | OPTIONS | {"name": name})["id"] for name in "ab")
    api.patch(f"/providers/{first}", **dict.fromkeys(OPTIONS))
    pages.submit(f"/models/{second}", **basics)
    for id in (first, second):
        saved = api.get(f"/providers/{id}")
        assert all(saved[name] == provider[name] for name in OPTIONS)
        entry = AuditEntry.objects.get(action="provider.changed", subject=f"provider:{id}")
        assert (entry.details["rate_limit"], entry.details["fallback"]) == ("50 → None", "loopback → None")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("api_key_env", "THRICE_SECRET_KEY"),
        ("api_key_env", "DATABASE_URL"),
        ("api_key_env", "THRICE_KEY_"),
        ("api_key_env", "sk-pasted-by-mistake"),
        ("kind", "scripted"),
        ("base_url", ""),
        ("base_url", "127.0.0.1/v1"),
        ("base_url", "http://me:secret@127.0.0.1"),
        ("rate_limit", 0),
        ("max_concurrent", 10**12),
        ("input_price", -1),
        ("output_price", "inf"),
        ("output_price", "nan"),
        ("fallback", "nobody"),
    ],
)
def test_bad_values_are_refused_at_every_entry_point(api, pages, model, basics, field, value):
    given = basics | {field: value}
    status, detail = api.refused("POST", "/providers", **given)
    assert (status, detail.split(":")[0]) == (422, field)
    assert "sk-pasted" not in detail
    assert pages.submit("/models/new", **given).status_code == 422
    assert "Not connected" in pages.submit("/models/test", **given).text
    assert not Provider.objects.exists()
    assert not model.requests


@pytest.mark.parametrize("name", ["THRICE_KEY_TEAM_2", "GROQ_API_KEY"])
def test_the_key_is_read_from_a_permitted_variable_and_not_stored(api, model, basics, monkeypatch, name):
    monkeypatch.setenv(name, "sk-0123456789abcdef")
    provider = api.post("/providers", **basics, api_key_env=name)
    assert api.post(f"/providers/{provider['id']}/test")["ok"]
    assert model.requests[0].headers["Authorization"] == "Bearer sk-0123456789abcdef"
    assert "sk-0" not in str([*Provider.objects.values(), *AuditEntry.objects.values()])


@pytest.mark.parametrize("key", PRESETS)
def test_a_preset_fills_the_form_with_values_that_save(pages, key):
    preset = PRESETS[key]
    form = pages.read(f"/models/new?preset={key}")
    assert f'value="{preset.base_url}"' in form
    assert f'<option value="{preset.kind}" selected>' in form
    assert not re.search('name="model"[^>]* value=', form)
    pages.submit("/models/new", **asdict(preset), model="chosen")
    assert Provider.objects.values(*asdict(preset)).get() == asdict(preset)


def test_the_connection_test_tries_what_is_typed_and_saves_only_its_cost(pages, model, basics):
    model.will("ready")
    assert "m answered “ready”" in pages.submit("/models/test", **basics, input_price=100).text
    assert not Provider.objects.exists()
    assert Spending.objects.get().cost == 0.001


def test_the_connection_test_neither_retries_nor_falls_back_and_obeys_limits(
    api, pages, provider, model, basics
):
    options = basics | {"fallback": "loopback", "rate_limit": 1}
    saved = api.post("/providers", **options)
    model.will(error(503, "Down."))
    result = api.post(f"/providers/{saved['id']}/test")
    assert (result["ok"], result["message"]) == (False, "HTTP 503: Down.")
    assert "rate limit" in pages.submit(f"/models/{saved['id']}/test", **options).text
    assert len(model.requests) == 1


@pytest.mark.parametrize("role", ["viewer", "reviewer", "operator"])
def test_only_an_admin_changes_or_tests_a_provider(provider, basics, role):
    api, pages, id = Api(role), Pages(role), provider["id"]
    assert api.get(f"/providers/{id}")["name"] == "loopback"
    for method, path in [("POST", ""), ("PATCH", f"/{id}"), ("DELETE", f"/{id}"), ("POST", f"/{id}/test")]:
        assert api.refused(method, f"/providers{path}", **basics)[0] == 403
    for path in ["new", "test", id, f"{id}/test", f"{id}/delete"]:
        assert pages.submit(f"/models/{path}", **basics).status_code == 403
