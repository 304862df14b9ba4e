"""No provider is sent an agent's text unless an admin chose it for that agent."""

import importlib
import json
import threading
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from rules_app.checks.services import check_waiting
from rules_app.models import TrialTask
from rules_app.patterns.curator import Curator
from rules_app.review_model import jobs, tasks
from rules_app.review_model.assistant import Assistant
from tests.support.clients import Api, Pages
from tests.support.servers import ModelServer, Response, Server
from thrice.core import queue, workspace
from thrice.llm import calls

POLITE = {"kind": "judge", "value": "Is it polite?"}
NOTES = ["Never use hashtags for {}.", "Do not use hashtags for {}.", "Never use any hashtags for {}."]


@pytest.fixture
def other(api):
    with ModelServer() as server:
        server.provider = api.post("/providers", name="other", kind="openai", base_url=server.url, model="m")
        yield server


@pytest.fixture
def settle(group, no_backoff):
    def settle():
        for _ in range(2):
            group()
            Assistant().work()

    return settle


@pytest.fixture
def give_work(api, report):
    """Gives an agent work of every kind for a review model, with the word in all of it."""

    def give_work(agent, word):
        scope = {"agent": agent, "category": word}
        api.post("/rules", text="Be polite.", check=POLITE, **scope)
        for colour in ("blue", "green"):
            api.post("/rules", text=f"Put the {colour} logo on {word} invoices.", **scope)
        report(f"Help {word}.", agent=agent, score=0)
        for key, note in enumerate(NOTES):
            run = report(f"Write to {word}.", agent=agent, task_key=str(key))
            api.post(f"/runs/{run['id']}/corrections", note=note.format(word))
        check_waiting()

    return give_work


def sent(server):
    return json.dumps([request.body for request in server.requests])


def kinds_asked(server):
    openings = [
        "Is it polite?",
        "Rewrite a reviewer",
        "same lesson",
        "keeps making one",
        "two rules",
        "failed at its task",
    ]
    return [opening in sent(server) for opening in openings]


def choose(api, agent, model):
    return api.put(f"/agents/{agent}/review-model", model=model)


def test_connecting_a_provider_sends_it_nothing_and_choosing_it_sends_that_agents_backlog(
    api, provider, model, give_work, settle
):
    give_work("support", "ottoline")
    give_work("sales", "barnaby")
    settle()
    assert model.requests == []
    choose(api, "sales", "provider:loopback")
    settle()
    assert kinds_asked(model) == [True] * 6
    assert ("barnaby" in sent(model), "ottoline" in sent(model)) == (True, False)


def test_an_agents_choice_outranks_the_workspaces(api, review_model, model, other, give_work, settle):
    choose(api, "support", "none")
    choose(api, "sales", "provider:other")
    words = {"support": "ottoline", "sales": "barnaby", "billing": "quillon"}
    for agent, word in words.items():
        give_work(agent, word)
    settle()
    found = [[word for word in words.values() if word in sent(server)] for server in (model, other)]
    assert found == [["quillon"], ["barnaby"]]


def test_an_agents_choice_holds_where_the_workspace_has_none(api, provider, model, report, settle):
    api.put("/review-model", model="none")
    choose(api, "writer", "provider:loopback")
    report("Help barnaby.", score=0)
    settle()
    assert "barnaby" in sent(model)


def test_an_agents_own_model_reads_only_the_runs_that_were_executed_here(
    api, pages, model, run_task, give_work, settle
):
    for key, note in enumerate(NOTES):
        run = run_task(task_key=f"here-{key}")
        api.post(f"/runs/{run['id']}/corrections", note=note.format("barnaby"))
    give_work("writer", "ottoline")
    for rule in api.items("/rules"):
        api.patch(f"/rules/{rule['id']}", text=f"Mind point {rule['id']}.", category="Style")
    model.requests.clear()
    settle()
    assert len(api.items("/patterns")) == 1
    assert (kinds_asked(model)[1:4], "ottoline" in sent(model)) == ([True] * 3, False)
    assert "No model reviews those that are reported" in pages.read("/agents/writer")
    assert api.refused("POST", "/agents/writer/reflections")[0] == 409
    choose(api, "writer", "provider:loopback")
    settle()
    assert "Help ottoline" in sent(model)


def test_rules_for_all_agents_go_only_to_a_model_of_one_of_them(api, provider, model, other, settle):
    for colour in ("blue", "green"):
        api.post("/rules", text=f"Put the {colour} logo on invoices.")
    settle()
    assert model.requests == other.requests == []
    api.post("/agents", slug="writer", provider="other")
    settle()
    assert (model.requests, "green logo" in sent(other)) == ([], True)


def test_a_rule_that_moved_to_another_agent_is_not_sent_with_its_old_neighbour(api, provider, model, group):
    choose(api, "sales", "provider:loopback")
    _, moved = (
        api.post("/rules", text=f"Put the {c} logo on invoices.", agent="sales") for c in ("blue", "red")
    )
    group()
    api.patch(f"/rules/{moved['id']}", agent="support")
    Assistant().work()
    assert model.requests == []


@pytest.mark.parametrize("path", ["/review-model", "/agents/writer/review-model"])
def test_a_removed_provider_leaves_no_model_though_another_takes_its_name(
    api, pages, agent, model, other, report, settle, path
):
    api.put("/review-model", model="provider:loopback")
    api.put(path, model="provider:other")
    assert "no other takes its place" in pages.read(f"/models/{other.provider['id']}")
    assert api.send("DELETE", f"/providers/{other.provider['id']}").status_code < 300
    api.post("/providers", name="other", kind="openai", base_url=other.url, model="m")
    report(score=0)
    settle()
    assert (model.requests, other.requests, api.get(path)["model"]) == ([], [], "none")


def test_a_choice_follows_a_provider_that_is_renamed(api, review_model, model, other, report, settle):
    api.patch(f"/providers/{review_model['id']}", name="renamed")
    api.patch(f"/providers/{other.provider['id']}", name="loopback")
    report(score=0)
    settle()
    assert (bool(model.requests), other.requests) == (True, [])


def test_a_chosen_model_that_is_down_passes_nothing_to_its_fallback(
    api, review_model, model, other, report, settle
):
    api.patch(f"/providers/{review_model['id']}", fallback="other")
    model.default = Response({"error": "Down."}, 503)
    report(score=0)
    settle()
    assert (bool(model.requests), other.requests) == (True, [])


def test_a_choice_that_is_withdrawn_holds_from_the_next_call(api, review_model, model, report, monkeypatch):
    report("Help barnaby.", agent="sales", score=0)
    report("Help ottoline.", agent="support", score=0)
    complete = calls.complete

    def withdrawing(*arguments, **options):
        choose(api, "support", "none")
        return complete(*arguments, **options)

    monkeypatch.setattr(calls, "complete", withdrawing)
    Assistant().work()
    assert ("barnaby" in sent(model), "ottoline" in sent(model)) == (True, False)


def test_notes_that_no_model_may_read_crowd_out_none(api, provider, model, report, settle, monkeypatch):
    monkeypatch.setattr(jobs, "LATEST", 2)
    choose(api, "sales", "provider:loopback")
    for agent in ("sales", "support", "support", "support"):
        api.post(f"/runs/{report(agent=agent)['id']}/corrections", note=NOTES[0].format(agent))
    settle()
    assert "hashtags for sales" in sent(model)


def test_an_agent_with_no_model_is_kept_from_a_providers_embeddings(api, pages, give_work, settings):
    def embed(request):
        return {"data": [{"embedding": [len(text) % 7, 1.0, 2.0]} for text in request.body["input"]]}

    settings.THRICE_EMBEDDING_MODEL = "provider:vectors"
    with Server(embed) as server:
        api.post("/providers", name="vectors", kind="openai", base_url=server.url, model="m")
        give_work("support", "ottoline")
        give_work("sales", "barnaby")
        assert "also go to <bdi>vectors" in pages.read("/agents/support")
        choose(api, "support", "none")
        curator = Curator()
        curator.catch_up()
        assert ("barnaby" in sent(server), "ottoline" in sent(server)) == (True, False)
        assert [pattern["data_points"] for pattern in api.items("/patterns?agent=support")] == [3]
        choose(api, "support", "automatic")
        curator.catch_up()
        assert "ottoline" in sent(server)


def test_a_trial_runs_no_task_of_the_agent_that_its_rule_was_learned_from(api, run_task, report):
    run_task("Write to barnaby.")
    theirs = report("Write to ottoline.", agent="support")
    correction = api.post(f"/runs/{theirs['id']}/corrections", note="Never use hashtags.", make_rule=True)
    api.patch(f"/rules/{correction['rule_id']}", agent="")
    trial = api.post(f"/rules/{correction['rule_id']}/trials", agent="writer")
    assert list(TrialTask.objects.filter(trial=trial["id"]).values_list("task", flat=True)) == [
        "Write to barnaby."
    ]


def test_an_agents_page_offers_the_choice_to_an_admin_and_says_what_is_sent(api, pages, provider, report):
    report()
    page = pages.read("/agents/writer")
    assert all(
        said in page for said in ("No model reviews", "loopback at 127.0.0.1", "task, steps and answer")
    )
    assert "loopback, for outside agents too" in pages.read("/models")
    operator = Pages("operator")
    assert "Save review model" not in operator.read("/agents/writer")
    assert operator.submit("/agents/writer/review-model", model="provider:loopback").status_code == 403
    assert Api("operator").refused("PUT", "/agents/writer/review-model", model="none")[0] == 403
    for wrong in ("provider:nobody", "loopback", ""):
        assert api.refused("PUT", "/agents/writer/review-model", model=wrong)[0] == 422
    path = "/agents/writer/review-model"
    assert api.get(path) == {"model": "automatic", "executed_runs": None, "outside_runs": None}
    pages.submit(path, model="provider:loopback")
    assert api.get(path) == {
        "model": "provider:loopback",
        "executed_runs": "loopback",
        "outside_runs": "loopback",
    }
    assert "test-model</bdi> at 127.0.0.1" in operator.read("/agents/writer")
    entry = api.items("/audit")[0]
    assert (entry["action"], entry["subject"], entry["details"]) == (
        "review_model.changed",
        "agent:writer",
        {"model": "provider:loopback", "before": "automatic"},
    )


@pytest.mark.parametrize(
    ("stored", "kept"),
    [
        (None, "automatic"),
        ("automatic",) * 2,
        ("none",) * 2,
        ("provider:loopback",) * 2,
        ("provider:gone", "none"),
    ],
)
def test_an_upgrade_keeps_the_workspaces_choice(api, provider, stored, kept):
    workspace.put("review_model", stored)
    migration = importlib.import_module("rules_app.migrations.0009_keep_the_chosen_review_model")
    migration.keep_the_choice(apps, SimpleNamespace(connection=connection))
    assert (api.get("/review-model")["model"], workspace.get("review_model")) == (kept, None)


@pytest.mark.django_db(transaction=True)
def test_a_review_model_that_hangs_holds_up_no_other(api, other, report, monkeypatch):
    monkeypatch.setattr(queue, "_in_worker", True)
    asked, released, answered = threading.Event(), threading.Event(), threading.Event()
    other.default = lambda _: (asked.set(), released.wait(60), "Too late.")[-1]
    with ModelServer() as sound:
        sound.default = lambda _: (answered.set(), "Done.")[-1]
        api.post("/providers", name="sound", kind="openai", base_url=sound.url, model="m")
        try:
            for agent, provider, reached in (("first", "other", asked), ("second", "sound", answered)):
                api.put(f"/agents/{agent}/review-model", model=f"provider:{provider}")
                with monkeypatch.context() as web:
                    web.setattr(queue, "_in_worker", False)
                    report("Help.", agent=agent, score=0)
                tasks.assist()
                assert reached.wait(20)
            assert len(other.requests) == 1
        finally:
            released.set()
            queue._lanes["rules.assist_with"].join()
