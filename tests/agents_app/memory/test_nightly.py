from datetime import timedelta

import pytest

from agents_app.memory import long_term, nightly
from agents_app.models import Forgotten
from tests.agents_app.replies import reflecting
from thrice.core import clock

FACT = "The staging server restarts every Tuesday at noon."
LESSON = "Never put hashtags in a LinkedIn post."
TASK = "Write a LinkedIn post about the launch of our new product, number {}."


def ago(days):
    return clock.at(clock.now() - timedelta(days=days))


@pytest.fixture
def night(api, agent):
    def night():
        api.post("/memory/nights")
        nightly.run_if_due()
        return api.items("/memory/nights")[0]

    return night


@pytest.fixture
def note(api, agent):
    def note(text, days_ago=0, **options):
        with ago(days_ago):
            return api.post("/agents/writer/notes", text=text, **options)

    return note


@pytest.fixture
def learn(api, agent, model, run_task):
    api.patch("/agents/writer", max_attempts=1)

    def learn(number, lesson=LESSON):
        model.will("Wrong.", reflecting(lesson))
        return run_task(TASK.format(number), expected="right")

    return learn


def test_it_runs_once_a_day_at_the_first_tick_after_its_hour(api, agent):
    midnight = clock.now().replace(hour=0, minute=0)
    ran = []
    for hours in (2, 3, 4, 24 + 15):
        with clock.at(midnight + timedelta(hours=hours)):
            nightly.run_if_due()
        ran.append([row["finished_at"][11:13] for row in api.items("/memory/nights")])
    assert ran == [[], ["03"], ["03"], ["15", "03"]]


def test_it_proposes_what_recurs_or_lasts_and_only_once(api, note, night):
    api.post("/rules", text=LESSON)
    for text, days_ago in [
        (FACT, 5),
        (FACT, 3),
        ("The limit is 50 euros.", 5),
        ("The limit is 80 euros.", 3),
    ]:
        note(text, days_ago)
    for text in ("We are in Oslo.", LESSON):
        note(text, 3, lasting=True)
    assert (night()["proposed"], night()["proposed"]) == (2, 2)
    assert sorted(item["title"] for item in api.items("/inbox?kind=memory")) == [FACT, "We are in Oslo."]
    assert "Long-term" not in api.get("/agents/writer/context")["prompt"]


def test_a_promotion_is_decided_in_the_inbox_and_can_be_undone(api, pages, note, night):
    note(FACT, 3, lasting=True)
    night()
    key = api.items("/inbox")[0]["key"]
    assert "It was noted as lasting." in pages.read(f"/inbox?item={key}")
    pages.submit(f"/inbox/items/{key}/decide", action="approve", text="Staging restarts weekly.")
    assert long_term.as_markdown("writer") == "- Staging restarts weekly.\n"
    api.post(f"/inbox/decisions/{api.items('/inbox/decisions')[0]['id']}/undo")
    assert (long_term.as_markdown("writer"), api.items("/inbox")[0]["title"]) == ("", FACT)
    api.post("/inbox/decide", items=[key], action="reject")
    note(FACT, lasting=True)
    assert (night()["proposed"], api.items("/inbox")) == (1, [])


def test_merging_and_expiry_keep_every_data_point(api, learn, night, group, run_task):
    with ago(31):
        learn(0)
    runs = [learn(1), learn(2), learn(3, "Always put hashtags in a LinkedIn post.")]
    before = group(), api.items("/reflections")
    done = night()
    assert (done["expired"], done["merged"], Forgotten.objects.count()) == (1, 1, 2)
    assert (night()["merged"], (group(), api.items("/reflections"))) == (1, before)
    # The merged one speaks again once those after it are overruled, and the expired one never.
    api.patch("/agents/writer", memory_days=90)
    for run in runs[1:]:
        api.post(f"/runs/{run['id']}/verdict", good=True)
    assert run_task(TASK.format(0))["receipt"]["memories"] == [before[1][2]["id"]]


def test_a_night_that_was_cut_short_carries_on(api, note, night, monkeypatch):
    for text in (FACT, "We are in Oslo."):
        note(text, lasting=True)
    propose = long_term.propose
    with monkeypatch.context() as patched:
        patched.setattr(long_term, "propose", lambda n, why: 1 / 0 if n.text == FACT else propose(n, why))
        night()
    assert len(api.items("/inbox")) == 1
    nightly.run_if_due()
    assert (api.items("/memory/nights")[0]["proposed"], len(api.items("/inbox"))) == (2, 2)


def test_it_names_the_new_prune_candidates(api, pages, night):
    with ago(90):
        old = api.post("/rules", text="Be brief.")
    with ago(1):
        night()
    with ago(70):
        new = api.post("/rules", text="Be kind.")
    done = night()
    assert (done["prune_candidates"], done["new_prune_candidates"]) == ([old["id"], new["id"]], [new["id"]])
    assert "2 (1 new)" in pages.read("/agents/writer/memory")


def test_a_step_that_fails_stops_no_other(note, night, monkeypatch):
    note(FACT, lasting=True)
    monkeypatch.setattr(nightly, "_merges", lambda agent: 1 / 0)
    done = night()
    assert (done["proposed"], done["finished_at"]) == (1, None)
