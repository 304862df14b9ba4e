"""What a back-test counts, and what it says of that."""

import random
import re

import pytest
from django.utils.html import strip_tags

from rules_app.back_tests import history, tally, wording
from rules_app.back_tests.history import Scope
from rules_app.back_tests.tally import OUTCOMES, Tally
from rules_app.checks import kinds
from rules_app.checks.matching import Place
from rules_app.models import BackTest
from runs_app.models import Run, Status, Step
from tests.rules_app.back_tests.conftest import SMALL, call
from tests.support.clients import Api, Pages
from tests.support.servers import calling
from tests.support.storage import tables_with
from thrice.core import clock

KEPT, BROKEN = Place(1, None, "", undecided=False), Place(1, None, "No.", undecided=False)


def words(html):
    return " ".join(strip_tags(html).split())


def test_failures_and_successes_are_counted_apart_and_each_has_its_step(tested, refunded):
    caught, disturbed, unscored = refunded(50, 500, 900, score=0), refunded(200, score=1), refunded(101)
    refunded(100, score=0), refunded(score=0), refunded(score=1)
    found = tested()
    assert found["flagged_by_status"] == dict.fromkeys(Status.values, 0) | {
        "failed": 1,
        "succeeded": 1,
        "unscored": 1,
    }
    assert found["outcomes"]["failed"] == {"runs": 3, "applied": 2, "flagged": 1, "undecided": 0}
    assert found["outcomes"]["succeeded"] == {"runs": 2, "applied": 1, "flagged": 1, "undecided": 0}
    assert [(each["run_id"], each["step"], each["call"], each["tool"]) for each in found["flagged"]] == [
        (unscored, 4, 1, "refund"),
        (disturbed, 4, 1, "refund"),
        (caught, 6, 1, "refund"),
    ]
    assert (found["status"], found["runs"], found["not_applicable"], found["unlisted"]) == ("done", 6, 2, 0)


def test_a_verdict_outranks_the_score_at_once(api, tested, refunded):
    run = refunded(500, score=1)
    assert tested()["outcomes"]["succeeded"]["flagged"] == 1
    api.post(f"/runs/{run}/verdict", good=False)
    assert [tested()["outcomes"][name]["flagged"] for name in ("failed", "succeeded")] == [1, 0]


def test_a_run_that_only_this_rule_failed_is_no_failure_caught(api, tested, refunded):
    rule = api.post("/rules", text="Refund at most 100.", check=SMALL, enforce=True)
    by_the_rule, judged, _ = refunded(500, score=1), refunded(500), refunded(500, score=0)
    api.post(f"/runs/{judged}/verdict", good=False)
    assert api.get(f"/runs/{by_the_rule}")["status"] == "failed"
    found = tested()["outcomes"]
    assert [(found[name]["flagged"], found[name]["runs"]) for name in ("failed", "enforced")] == [
        (2, 2),
        (1, 1),
    ]
    # Nor is it a failure that a looser check of the same rule misses.
    found = tested(SMALL | {"value": "args.amount <= 600"}, rule=rule["id"])["outcomes"]
    assert [(found[name]["flagged"], found[name]["runs"]) for name in ("failed", "enforced")] == [
        (0, 2),
        (0, 1),
    ]


def test_a_run_in_which_this_rule_stopped_the_call_is_in_neither_figure(api, model, run_task, tested):
    api.post("/tools", name="refund", description="Refunds.", parameters={"type": "object"}, url=model.url)
    api.patch("/agents/writer", tools=["refund"])
    api.post("/rules", text="Refund at most 100.", check=SMALL, enforce=True)
    model.will(calling("refund", amount=500), "I can refund only 100.")
    run_task()
    found = tested()
    assert (found["outcomes"]["enforced"]["flagged"], found["runs"]) == (1, 1)
    assert "already enforced" in found["summary"]


def test_a_run_that_was_cut_short_has_its_calls_read_and_no_answer(tested, refunded):
    Run.objects.filter(pk=refunded(500)).update(status=Status.ERRORED, output="")
    assert tested()["flagged_by_status"]["errored"] == 1
    assert tested({"kind": "min_chars", "value": 5})["flagged"] == []


def test_what_cannot_be_evaluated_is_listed_apart_by_reason(pages, tested, refunded):
    wordy = [refunded("lots", score=1), refunded("more", score=0)]
    gone, flagged = refunded(500), refunded("lots", 500)
    Step.objects.filter(run=gone).delete()
    Run.objects.filter(pk=gone).update(steps_removed_at=clock.now())
    found = tested()
    assert [(each["run_id"], each["step"]) for each in found["flagged"]] == [(flagged, 6)]
    mismatch, removed = found["undecided"]
    assert mismatch["reason"].startswith("The condition could not be evaluated: ")
    assert (mismatch["count"], [each["run_id"] for each in mismatch["runs"]]) == (2, wordy[::-1])
    assert (removed["reason"], removed["count"]) == ("Its steps have been removed.", 1)
    shown = words(pages.read(f"/rules/back-tests/{found['id']}?show=undecided"))
    assert "in 3 runs, 1 of them successful" in shown
    assert "Its steps have been removed. 1" in shown


def test_a_step_that_later_turns_repeat_is_counted_once(tested, report):
    said, runs = [], []
    for task, amount in (("Refund it.", 500), ("And the other.", 20), ("Thanks.", None)):
        said += [{"role": "user", "content": task}, *(call("refund", amount=amount) if amount else [])]
        said.append({"role": "assistant", "content": "A post."})
        runs.append(report(task, session="s", messages=said)["id"])
        # A report may also be sent twice.
        if amount == 500:
            report(task, session="s", messages=said)
    found = tested()
    assert ([each["run_id"] for each in found["flagged"]], found["not_applicable"]) == (runs[:1], 1)


@pytest.mark.parametrize(
    "check",
    [
        SMALL,
        {"kind": "tool_never", "value": "refund"},
        {"kind": "tool_max", "value": ["refund", 1]},
        {"kind": "tool_before", "value": ["ask", "refund"], "when": "args.amount > 5"},
        {"kind": "max_chars", "value": 1, "tool": "refund", "argument": "amount"},
    ],
)
def test_only_runs_that_called_its_tools_are_read(tested, refunded, report, check):
    wanted = refunded(500, 500)
    refunded(), report()
    assert [run.pk for run in history.concerned(kinds.parse(check), history.runs_in(Scope()))] == [wanted]
    assert [each["run_id"] for each in tested(check)["flagged"]] == [wanted]


def test_it_says_which_corrected_steps_it_flags_and_misses(api, pages, tested, refunded):
    rule = api.post("/rules", text="Refund at most 100.")["id"]
    high, low, other = refunded(50, 500), refunded(90), refunded(700)
    # The second is of the call's result.
    for run, step in ((high, 4), (high, 7), (low, None)):
        api.post(f"/runs/{run}/corrections", note="Too much.", step=step, strengthens=rule)
    api.post(f"/runs/{other}/corrections", note="Wrong order.", step=2)

    def results(**more):
        return {(each["run_id"], each["step"]): each["result"] for each in tested(**more)["corrected"]}

    assert results(rule=rule) == {(high, 4): "missed", (high, 7): "flagged", (low, None): "missed"}
    # With no rule, a correction of a step that the check does not look at is about something else.
    assert results().keys() == results(rule=rule).keys()
    shown = pages.read(f"/rules/back-tests/{tested()['id']}?show=corrected&at={other}.4.1")
    assert "It flags 1 of 1 corrected step." in words(shown)


def test_the_panel_works_before_there_is_a_rule(pages, refunded):
    run = refunded(500, score=0)
    refunded(500, agent="other", score=1)
    form = {"kind": "tool_never", "value": "refund"}
    shown = pages.submit(f"/rules/back-tests/new?at={run}.4.1", **form).text
    assert "It flags 1 of 1 failed run," in shown
    assert f"/runs/{run}?step=4&amp;call=1&amp;list=" in shown
    assert "refund amount: 500" in words(shown)
    assert "1 of 1 successful run" in pages.submit("/rules/back-tests/new", **form, agent="other").text
    assert "no stored runs" in pages.submit("/rules/back-tests/new", **form, tags="vip").text


def test_a_check_that_is_not_valid_yet_leaves_the_figures_in_place(pages):
    answer = pages.submit("/rules/back-tests/new", kind="forbid_regex", value="(")
    assert (answer["HX-Retarget"], "back_tested" in answer.text) == ("#back-test-problem", False)


def test_lists_page_and_n_follows_them(pages, tested, refunded):
    runs = [refunded(500, score=0) for _ in range(10)][::-1]
    refunded(500, score=1)
    address = f"/rules/back-tests/{tested()['id']}?show=failed"

    def listed(address):
        shown = pages.client.get(address, headers={"HX-Request": "true"}).text
        return [int(pk) for pk in re.findall(r'href="/runs/(\d+)', shown)]

    assert (listed(address), listed(f"{address}&offset=8")) == (runs[:8], runs[8:])
    following = pages.client.get(f"/runs/{runs[0]}/next", {"list": address}).url
    assert following.startswith(f"/runs/{runs[1]}?step=4&list=")


def test_it_stores_no_words_of_a_run_and_shows_no_secret(pages, tested, refunded):
    refunded("Zebulon")
    before = tables_with("Zebulon")
    assert tested(SMALL | {"value": "args[args.amount] == 1"})["undecided"][0]["count"] == 1
    assert tables_with("Zebulon") == before
    secret = "sk-ant-api03-" + "aB3dE5gH7j" * 4
    found = tested({"kind": "require_words", "value": [secret]})
    assert found["flagged"]
    assert secret not in f"{found} {pages.read(f'/rules/back-tests/{BackTest.objects.last().pk}')}"


def test_a_viewer_sees_a_rules_figure_and_cannot_enforce_it(api, pages, refunded):
    refunded(500, score=0), refunded(5, score=1)
    path = f"/rules/{api.post('/rules', text='Refund at most 100.', check=SMALL)['id']}/check/figure"
    shown = Pages("viewer").read(path)
    assert ("1 of 1 failed run and 0 of 1 successful run" in shown, "Enforce" in shown) == (True, False)
    assert "Enforce" in pages.read(path)
    assert Api("viewer").refused("POST", "/checks/back-test", check=SMALL)[0] == 403


def test_a_rule_that_does_not_exist_is_refused(api):
    assert "There is no rule 7." in api.refused("POST", "/checks/back-test", check=SMALL, rule=7)[1]


@pytest.mark.parametrize(
    ("failed", "succeeded", "ending"),
    [
        ((13, 116), (35, 84), "so most of what it would stop is work that went well."),
        ((0, 5), (2, 9), "so it has only got in the way of work that went well."),
        ((10, 100), (2, 10), "so it is no more likely to stop bad work than good."),
        (
            (14, 116),
            (3, 84),
            "so most of what it flags went wrong, though stopping a step may not save the run.",
        ),
        ((2, 10), (2, 100), "so it would stop as much good work as bad."),
        ((2, 5), (0, 0), "there is no successful run to compare them with."),
        ((0, 5), (0, 4), "It flags none of the 9 runs that it applied to."),
    ],
)
def test_the_sentence(failed, succeeded, ending):
    counted = Tally()
    for status, (flagged, runs) in (("failed", failed), ("succeeded", succeeded)):
        for run in range(runs):
            counted.add(run, status, status, [BROKEN if run < flagged else KEPT])
    assert wording.sentence(counted).endswith(ending)
    assert wording.sentence(counted, done=False).startswith("So far, it flags")


@pytest.mark.parametrize("seed", range(20))
def test_a_tally_loses_no_run_and_stays_bounded_through_storage(seed, monkeypatch):
    monkeypatch.setattr(tally, "MOST_LISTED", 5)
    dice, counted, broken, open_ = random.Random(seed), Tally(), 0, 0
    for run in range(300):
        unknown = Place(2, None, f"Reason {dice.randrange(30)}", undecided=True)
        places = dice.choices([KEPT, BROKEN, unknown], k=dice.randrange(3))
        broken, open_ = broken + (BROKEN in places), open_ + (unknown in places and BROKEN not in places)
        counted.add(run, dice.choice(OUTCOMES), "failed", places)
        counted = Tally.restored(counted.stored()) if run % 50 == 0 else counted
    assert (counted.total.runs, counted.total.flagged, counted.total.undecided) == (300, broken, open_)
    assert (sum(counted.reasons.values()), counted.flagged_by_status) == (open_, {"failed": broken})
    assert len(counted.reasons) <= 11
    assert all(len(spots) == min(5, counted.size_of(name)) for name, spots in counted.lists.items())
