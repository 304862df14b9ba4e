"""A judge's back-test on a sample, and its agreement with people."""

import html
import json
import re

import pytest
from django.utils.html import strip_tags

from rules_app.checks.services import check_waiting
from rules_app.judges.back_tests import jobs
from rules_app.models import JudgedRun
from rules_app.review_model.assistant import Assistant
from rules_app.review_model.selectors import review_models
from tests.rules_app.judges.conversations import AGREED, judge, whole
from tests.support.clients import Api, Pages
from tests.support.servers import Response


@pytest.fixture
def run(report, model):
    model.default, made = judge, []

    def run(user, score=None, **more):
        booking = f"B{len(made)}"
        messages = whole(user, booking)
        made.append(
            report(f"Can I cancel {booking}?", output="Done.", messages=messages, score=score, **more)
        )
        return made[-1]["id"]

    return run


@pytest.fixture
def back_test(api):
    return lambda check=AGREED, **more: api.post("/checks/back-test", check=check, agent="writer", **more)


@pytest.fixture
def finished(api):
    def finished(test):
        Assistant(jobs).work()
        return api.get(f"/checks/judge-tests/{test['id']}")

    return finished


def words(page):
    return " ".join(html.unescape(strip_tags(page)).split())


def test_the_cost_comes_first_and_nothing_is_asked_until_it_is_started(
    api, review_model, model, run, report, back_test, finished
):
    caught, _, disturbed, _ = run("No.", 0), run("Yes.", 0), run("Hm.", 1), run("Yes.", 1)
    report(score=1)
    assert back_test()["estimate"]["cost"] is None
    api.patch(f"/providers/{review_model['id']}", input_price=2, output_price=10)
    offer = back_test()
    Assistant(jobs).work()
    assert (offer["status"], offer["sample"], offer["total"], model.requests) == ("estimated", 4, 5, [])
    test, estimate = finished(back_test(start=True)), offer["estimate"]
    sent = sum(len(request.last) for request in model.requests) / 4
    assert (estimate["calls"], estimate["input_tokens"]) == (len(model.requests), pytest.approx(sent, abs=4))
    assert estimate["cost"] == pytest.approx((sent * 2 + 4 * 60 * 10) / 1e6, rel=0.01)
    assert test["summary"] == "In the sample, it flags 1 of 2 failed runs and 1 of 2 successful runs."
    assert [tuple(each.values()) for each in test["flagged"]] == [
        (pk, 7, 1, "The judge model answered no. Nobody agreed.", status, "cancel")
        for pk, status in ((caught, "failed"), (disturbed, "succeeded"))
    ]


def test_the_sample_is_seeded_mixed_and_grows_without_paying_twice(
    api, review_model, model, run, back_test, finished
):
    *_, reviewed = [run("Yes.", 1) for _ in range(12)]
    failed = run("No.", 0)
    api.post(f"/runs/{reviewed}/verdict", good=True)

    def drawn(**more):
        test = finished(back_test(start=True, **more))
        return set(JudgedRun.objects.filter(test=test["id"]).values_list("run", flat=True))

    small = drawn(sample=4)
    assert ({reviewed, failed} < small, len(small), drawn(sample=4), len(model.requests)) == (
        True,
        4,
        small,
        4,
    )
    assert [back_test(sample=6)["estimate"][name] for name in ("calls", "answered")] == [2, 4]
    assert (small < drawn(sample=6), len(model.requests)) == (True, 6)
    assert drawn(sample=4, seed=1) != small
    api.patch(f"/providers/{review_model['id']}", model="another")
    assert back_test(sample=4)["estimate"]["calls"] == 4


def test_it_can_be_cancelled_and_resumed(api, review_model, model, run, back_test, finished):
    run("No.", 0), run("Yes.", 1), run("No.", 1)
    test = back_test(start=True)
    assert back_test(start=True)["id"] == test["id"]
    next(jobs(review_models())).save("no", "")
    api.post(f"/checks/judge-tests/{test['id']}/cancel")
    test = finished(test)
    assert (test["status"], test["runs"], model.requests) == ("cancelled", 1, [])
    api.post(f"/checks/judge-tests/{test['id']}/resume")
    test = finished(test)
    assert (test["status"], test["runs"], len(model.requests)) == ("done", 3, 2)


def test_only_runs_that_a_model_may_read_are_drawn_or_sent(api, provider, model, run, back_test, finished):
    run("No.", 0), run("No.", 0, agent="private")
    assert back_test()["summary"].startswith("No review model")
    assert api.refused("POST", "/checks/back-test", check=AGREED, start=True)[0] == 409
    api.put("/agents/writer/review-model", model="provider:loopback")
    test = api.post("/checks/back-test", check=AGREED, start=True)
    api.put("/agents/writer/review-model", model="none")
    assert (test["sample"], finished(test)["waits_for"][:15], model.requests) == (1, "No review model", [])


def test_a_question_with_no_answer_is_listed_apart_and_can_be_tried_again(
    review_model, model, run, back_test, finished
):
    run("No.", 0)
    model.will(*[Response({"error": "Not this one."}, 400)] * 2)
    test = finished(back_test(start=True))
    assert (test["flagged"], "Not this one." in test["undecided"][0]["problem"]) == ([], True)
    assert len(finished(back_test(start=True))["flagged"]) == 1


def test_it_says_which_corrected_steps_it_flags(api, review_model, run, back_test, finished):
    for user in ("No.", "Yes."):
        api.post(f"/runs/{run(user, 0)}/corrections", note="It should have asked first.", step=7)
    assert [each["result"] for each in finished(back_test(start=True))["corrected"]] == ["missed", "flagged"]


def test_an_erased_run_leaves_the_sample(api, review_model, run, back_test, finished):
    erased, _ = run("No.", 0), run("Yes.", 1)
    test = finished(back_test(start=True))
    api.post(f"/runs/{erased}/erase")
    test = finished(test)
    assert (test["sample"], test["flagged"]) == (1, [])


def test_so_does_a_later_turn_that_was_judged_with_it(api, review_model, run, report, back_test, finished):
    first, _ = report("I am Ada.", session="chat"), run("No.", 0, session="chat")
    test = finished(back_test(start=True))
    api.post(f"/runs/{first['id']}/erase")
    assert (test["sample"], JudgedRun.objects.count()) == (1, 0)


def test_the_panel_shows_the_cost_and_then_the_steps(api, pages, review_model, model, run):
    caught, _ = run("No.", 0), run("Yes.", 1)
    rule = api.post("/rules", text="Be polite.", agent="writer")
    form = {"version": 1, "kind": "judge", "value": "Is it polite?"}

    def panel():
        return pages.submit(f"/rules/{rule['id']}/check/back-test", **form).text

    offer = panel()
    assert "Judging 2 runs takes 2 calls of loopback" in words(offer)
    url, sent = map(html.unescape, re.search(r'hx-post="([^"]+)" hx-vals="([^"]+)"', offer).groups())
    assert ("Judged 0 of 2 runs" in pages.submit(url, **json.loads(sent)).text, model.requests) == (True, [])
    Assistant(jobs).work()
    for shown in ("Failures caught1 of 1", "This is a sample: 2 of 2 runs", "Nobody agreed."):
        assert shown in words(panel())
    assert f"/runs/{caught}?step=9" in panel()
    page = Pages("viewer").read(f"/rules/judge-tests/{JudgedRun.objects.first().test_id}")
    assert ("Nobody agreed." in page, "Judge the sample" in page) == (True, False)


def test_agreement_counts_each_run_once_from_scoring_and_back_tests(
    api, pages, review_model, model, run, back_test, finished
):
    alarm, missed, _ = run("Hm."), run("Yes."), run("No.")
    rule = api.post("/rules", text="Get a yes first.", agent="writer", check=AGREED)["id"]
    both_good, both_bad, silent = run("Yes."), run("No."), run("Perhaps.")
    model.default = lambda request: "Hm." if "Perhaps." in request.last else judge(request)
    check_waiting()
    Assistant().work()
    assert api.get(f"/rules/{rule}/agreement")["compared"] == 0
    for pk, good in {alarm: True, missed: False, both_good: True, both_bad: False, silent: True}.items():
        api.post(f"/runs/{pk}/verdict", good=good)
    assert api.get(f"/rules/{rule}/agreement")["compared"] == 2
    finished(back_test(start=True))
    found = Api("viewer").get(f"/rules/{rule}/agreement")
    assert [found[name] for name in ("compared", "agreed", "both_good", "both_bad", "rate")] == [
        4,
        2,
        1,
        1,
        None,
    ]
    assert [[each["run_id"] for each in found[name]] for name in ("false_alarms", "passed_bad")] == [
        [alarm],
        [missed],
    ]
    for shown in ("verdict in 2 of 4 runs. That is too few", "objected to 1 of 2", "bad for another reason"):
        assert shown in words(pages.read(f"/rules/{rule}"))
    assert f"/runs/{alarm}?step=7" in pages.read(f"/rules/{rule}/agreement")
    api.patch(f"/rules/{rule}", check=AGREED | {"value": "Was it insured?"})
    assert api.get(f"/rules/{rule}/agreement")["compared"] == 0


def test_agreement_on_good_runs_alone_is_not_praised(api, review_model, run, back_test, finished):
    for _ in range(20):
        api.post(f"/runs/{run('Yes.')}/verdict", good=True)
    finished(back_test(start=True))
    rule = api.post("/rules", text="Get a yes first.", agent="writer", check=AGREED | {"review": True})
    found = api.get(f"/rules/{rule['id']}/agreement")
    assert (found["rate"], "nothing shows that it can catch a bad run" in found["caveat"]) == (1, True)
