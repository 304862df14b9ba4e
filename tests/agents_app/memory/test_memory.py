"""Episodic memory, and that it is no back door."""

from datetime import timedelta

import pytest

from rules_app.models import Pattern
from tests.agents_app.replies import reflecting
from tests.support.clients import Api
from thrice.core import clock

TASK = "Write a LinkedIn post about the launch of {}."
LESSON = "Never put hashtags in a LinkedIn post."
OTHERS = ["Give the release date.", "Quote a customer by name.", "Link to the changelog.", "Sign as Acme."]


@pytest.fixture
def learn(api, agent, model, run_task):
    """A run that fails its one attempt and draws the lesson."""
    api.patch("/agents/writer", max_attempts=1)

    def learn(lesson=LESSON, topic="dark mode"):
        model.will("Wrong.", reflecting(lesson))
        return run_task(TASK.format(topic), expected="right")

    return learn


@pytest.fixture
def reminded(model, run_task):
    def reminded(task=None):
        run_task(task or TASK.format("audit logs"))
        return model.requests[-1].system

    return reminded


def test_a_similar_task_recalls_a_reflection_and_the_receipt_says_so(api, pages, learn, model, run_task):
    learn()
    run = run_task(TASK.format("audit logs"))
    assert model.requests[-1].system.startswith("You write posts.")
    assert LESSON in model.requests[-1].system
    assert run["receipt"]["memories"] == [api.items("/reflections")[0]["id"]]
    assert LESSON in pages.read(f"/runs/{run['id']}").partition('id="receipt"')[2]


def test_another_kind_of_task_or_another_agent_recalls_nothing(api, learn, reminded, run_task):
    learn()
    assert LESSON not in reminded("Refund order 4417 for Mrs Ito.")
    api.post("/agents", slug="other", provider="loopback")
    assert run_task(TASK.format("dark mode"), agent="other")["receipt"]["memories"] == []


def test_memory_holds_the_three_latest_distinct_lessons(api, learn, reminded):
    api.post("/rules", text="Acme is spelled with a capital.")
    for lesson in [*OTHERS, OTHERS[-1]]:
        learn(lesson)
    prompt = reminded()
    assert [prompt.count(lesson) for lesson in OTHERS] == [0, 1, 1, 1]


def test_a_runs_own_reflections_come_first_for_the_room(api, learn, model, run_task):
    learn()
    api.patch("/agents/writer", max_attempts=2, memory_size=1)
    model.will("Wrong.", reflecting(OTHERS[0]), "Right.")
    run_task(TASK.format("audit logs"), expected="right")
    assert (OTHERS[0] in model.requests[-1].system, LESSON in model.requests[-1].system) == (True, False)


@pytest.mark.parametrize(("days", "recalled"), [(29, True), (31, False)])
def test_a_reflection_expires(learn, reminded, days, recalled):
    with clock.at(clock.now() - timedelta(days=days)):
        learn()
    assert (LESSON in reminded()) is recalled


@pytest.mark.parametrize("change", [{"reflection": False}, {"memory_size": 0}])
def test_memory_can_be_switched_off(api, learn, reminded, change):
    learn()
    api.patch("/agents/writer", notes_budget=0, **change)
    assert reminded() == "You write posts."


def test_empty_advice_is_not_remembered(api, learn, reminded):
    api.patch("/agents/writer", notes_budget=0)
    learn("Be more careful.")
    assert reminded() == "You write posts."


def test_a_reflection_on_a_result_that_a_person_judged_good_is_forgotten(api, learn, reminded):
    api.post(f"/runs/{learn()['id']}/verdict", good=True)
    assert LESSON not in reminded()


def test_an_echo_of_a_memory_adds_no_data_point(api, learn, model, run_task, group):
    learn()
    api.patch("/agents/writer", self_evaluation="always")
    model.will("A post.", '{"score": 3}', reflecting(LESSON))
    run_task(TASK.format("audit logs"))
    assert [pattern["data_points"] for pattern in group()] == [1]
    learn(topic="exports")
    assert [pattern["data_points"] for pattern in group()] == [2]


@pytest.mark.parametrize("said", [LESSON, "I forgot the rule: never put hashtags in LinkedIn posts."])
@pytest.mark.parametrize("given", [True, False])
def test_a_retired_rule_does_not_come_back_as_a_memory(api, learn, reminded, said, given):
    rule = api.post("/rules", text=LESSON, tags=[] if given else ["other"])
    learn(said)
    api.post(f"/rules/{rule['id']}/retire")
    assert "hashtags" not in reminded()


def test_a_rejected_lesson_is_not_remembered_even_when_it_is_drawn_again(api, learn, reminded, group):
    learn()
    api.post(f"/patterns/{group()[0]['id']}/reject")
    assert LESSON not in reminded()
    learn(topic="exports")
    assert LESSON not in reminded()


def test_a_rejected_lesson_is_recognised_though_its_pattern_hides_a_name(api, learn, reminded):
    Pattern.objects.create(agent="writer", status="rejected", text="Never put hashtags in a [name] post.")
    learn()
    assert LESSON not in reminded()


def test_what_an_agent_token_writes_is_never_remembered(learn, reminded, group):
    outside = Api("agent")
    task = TASK.format("audit logs")
    outside.post("/runs/report", agent="writer", task=task, output="A", score=0, reflections=[OTHERS[0]])
    outside.post(f"/runs/{learn()['id']}/corrections", note=OTHERS[1], make_rule=True)
    group()
    prompt = reminded()
    assert [text in prompt for text in (LESSON, *OTHERS[:2])] == [True, False, False]
