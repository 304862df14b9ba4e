"""Runs from outside are priced by their model's name. GPT-4o is $2.50 in, $1.25 cached and $10 out."""

import random
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from runs_app.models import Run
from runs_app.runs import costs
from runs_app.runs.records import AttemptRecord, RunRecord
from tests.runs_app.spans import ASKED, agent, model, says, send, span
from thrice.llm import prices, spending
from thrice.llm.models import Spending
from thrice.llm.usage import Usage, stated_in

GPT, CLAUDE = "gpt-4o-2024-08-06", "claude-sonnet-4-5"
REPORT = {"agent": "shop", "task": "Where is it?", "output": "In Lyon."}


def call(name=GPT, **attributes):
    said = model(ASKED, says("assistant", "In Lyon."), 1000)
    return said | {"gen_ai.request.model": name, "gen_ai.usage.output_tokens": 100} | attributes


def step_costs():
    return [step.cost for step in Run.objects.get().steps.filter(kind="assistant")]


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 800}},
        {"input_tokens": 1000, "output_tokens": 100, "input_tokens_details": {"cached_tokens": 800}},
        {"input_tokens": 200, "output_tokens": 100, "cache_read_input_tokens": 800},
        {"input_tokens": 1000, "output_tokens": 100, "input_token_details": {"cache_read": 800}},
        {"input_tokens": 1000, "output_tokens": 100, "cached_input_tokens": 800},
        {"inputTokens": 1000, "outputTokens": 100, "cachedInputTokens": 800},
        {"promptTokenCount": 1000, "candidatesTokenCount": 100, "cachedContentTokenCount": 800},
    ],
)
def test_a_report_is_priced_from_the_usage_that_any_api_gives(api, usage):
    run = api.post("/runs/report", **REPORT, model=GPT, usage=usage)
    assert (run["model"], run["input_tokens"], run["output_tokens"]) == (GPT, 1000, 100)
    assert (run["cost"], run["unpriced_tokens"]) == (pytest.approx(0.0025), 0)


def test_a_report_with_usage_in_its_messages_is_priced_by_step(api):
    usage = {"input_tokens": 1000, "output_tokens": 100}
    said = [
        {"role": "assistant", "content": "Looking.", "usage": usage, "model": CLAUDE},
        {"role": "assistant", "content": "In Lyon.", "usage": usage},
    ]
    run = api.post("/runs/report", **REPORT, model=GPT, messages=said)
    assert step_costs() == pytest.approx([0.0045, 0.0035])
    assert (run["cost"], run["input_tokens"]) == (pytest.approx(0.008), 2000)


def test_a_stated_cost_wins_and_a_stated_zero_does_not(api):
    usage = {"input_tokens": 1000, "output_tokens": 100}
    given = ({"cost": 0.5, "usage": usage}, {"usage": usage | {"cost": 0.25}}, {"usage": usage | {"cost": 0}})
    found = [api.post("/runs/report", **REPORT, model=GPT, **each)["cost"] for each in given]
    assert found == pytest.approx([0.5, 0.25, 0.0035])


def test_usage_that_cannot_be_read_is_refused(api):
    answer = api.client.post("/api/v1/runs/report", REPORT | {"usage": {"in": 5}}, "application/json")
    assert answer.status_code == 422
    assert "`input_tokens`" in answer.json()["detail"]


def test_each_call_of_a_trace_has_its_own_price_and_none_counts_against_the_cap(api):
    cached = {"gen_ai.usage.cache_read.input_tokens": 800}
    stated = {"llm.cost.total": 0.5}
    send(api, [span(2, 1, call(**cached)), span(3, 1, call(CLAUDE)), span(4, 1, call(**stated))])
    send(api, [span(1, 0, agent() | {"gen_ai.usage.input_tokens": 3000}, at=(1, 9))])
    assert step_costs() == pytest.approx([0.0025, 0.0045, 0.5])
    assert Run.objects.get().cost == pytest.approx(0.507)
    assert not Spending.objects.exists()
    assert spending.today().counted == 0


def test_an_unknown_model_is_not_free(api, pages):
    send(api, [span(2, 1, call("our-own-model"))])
    run = Run.objects.get()
    assert (run.cost, run.unpriced_tokens, step_costs()) == (0, 1100, [None])
    assert "No price" in pages.read(run.get_absolute_url())
    send(api, [span(3, 1, call())])
    assert "over $0.0035" in pages.read(run.get_absolute_url())


def test_tokens_that_only_the_agents_span_counts_are_priced(api):
    totals = {"gen_ai.usage.input_tokens": 3000, "gen_ai.usage.output_tokens": 100}
    send(api, [span(2, 1, call()), span(1, 0, agent() | totals, at=(1, 9))])
    assert Run.objects.get().cost == pytest.approx(0.0085)


def test_a_total_of_many_calls_pays_no_surcharge_for_a_long_prompt():
    record = RunRecord("Task", [AttemptRecord()], model="gemini-2.5-pro", input_tokens=1_000_000)
    record.started_at = datetime(2025, 8, 1, tzinfo=UTC)
    for _ in range(2):
        costs.price(record)
        assert record.cost == pytest.approx(1.25)


def test_the_quick_price_is_the_listed_one():
    dice = random.Random(1)
    names = [GPT, CLAUDE, "gemini-2.5-pro", "deepseek-chat", "openai/gpt-4o-mini", "o3", "llama3:8b"]
    for _ in range(200):
        taken = dice.choice([10, 5000, 31_999, 32_000, 300_000])
        cached = dice.randrange(taken)
        used = Usage(taken, dice.randrange(5000), cached, dice.randrange(taken - cached))
        name, at = dice.choice(names), datetime.fromtimestamp(dice.uniform(1.74e9, 1.79e9), UTC)
        assert prices.cost_by_name(name, used, at) == pytest.approx(prices.listed_cost(name, used, at=at))


@pytest.mark.parametrize("usage", [None, [], {}, {"input_tokens": -1}, {"input_tokens": "many"}])
def test_nothing_is_estimated_for_a_log(usage):
    assert stated_in(usage) is None
    assert stated_in({"output_tokens": 7}) == Usage(0, 7)


def test_an_upgrade_prices_the_outside_runs_that_it_can(db):
    stored = {"agent": "shop", "task": "Task", "source": "imported", "input_tokens": 1000, "model": GPT}
    differences = ({}, {"model": "ours"}, {"extra": {"other_lines": {}}}, {"cost": 2}, {"source": "executed"})
    for each in differences:
        Run.objects.create(**stored | each)
    [found] = (Path(costs.__file__).parents[1] / "migrations").glob("*_unpriced_tokens.py")
    upgrade = import_module(f"runs_app.migrations.{found.stem}")
    upgrade.price_outside_runs(apps, SimpleNamespace(connection=connection))
    runs = Run.objects.order_by("pk")
    assert [run.cost for run in runs] == pytest.approx([0.0025, 0, 0, 2, 0])
    assert [run.unpriced_tokens for run in runs] == [0, 1000, 1000, 0, 0]
