"""A trial runs the same tasks with and without a change, and has no side effects."""

import pytest

from agents_app.executor.loop import execute
from agents_app.models import Announcement, Effect, Hold
from agents_app.trials.services import conclude_finished
from rules_app.models import CheckResult, Delivery, Evidence, Receipt, TrialRun
from runs_app.models import Reflection, Run
from tests.agents_app.replies import reflecting, scoring
from tests.support.clients import Api, Pages
from tests.support.servers import Response, calling

NO_HASHTAGS = {"kind": "forbid_regex", "value": r"#\w+"}
TASKS = [f"Write about feature {number}." for number in range(6)]


def obeying(request):
    return "A post." if "hashtags" in request.system else "A post. #new"


@pytest.fixture
def rule(api, agent):
    return api.post("/rules", text="Never use hashtags.", check=NO_HASHTAGS)


@pytest.fixture
def try_out(api, finish):
    return lambda rule, tasks=TASKS: finish(
        api.post(f"/rules/{rule['id']}/trials", agent="writer", tasks=tasks)
    )


def test_a_rule_that_is_obeyed_helps(api, pages, agent, model, finish):
    rule = api.post("/rules", text="Never use hashtags.", status="draft", check=NO_HASHTAGS)
    model.default = lambda request: "A post." if "hashtags" in request.system else "A post. #new"
    started = api.post(f"/rules/{rule['id']}/trials", agent="writer", tasks=TASKS)
    trial = finish(started)
    assert (started["status"], trial["status"]) == ("running", "done")
    assert (trial["verdict"], trial["fixed"], trial["broken"]) == ("helps", 6, 0)
    assert "more tasks than chance explains" in pages.read(f"/trials/{trial['id']}")
    assert (api.get("/stats")["runs"], api.items("/runs")) == (0, [])


def test_a_trial_that_an_earlier_release_started_is_scored(api, model, rule, finish):
    model.default = obeying
    trial = api.post(f"/rules/{rule['id']}/trials", agent="writer", tasks=TASKS)
    unset = {"tool": "", "argument": "", "trajectory": False, "replacement": "", "answer_only": False}
    kept = {"id": rule["id"], "version_id": 0, "text": rule["text"], "enforce": False, "fix": False}
    TrialRun.objects.update(checks=[kept | {"check": NO_HASHTAGS | unset}])
    assert finish(trial)["fixed"] == 6


def test_a_trial_sends_nothing_to_a_mutating_tool(api, add_tool, tool_server, model, finish):
    add_tool(mutating=True, needs_approval=True)
    check = NO_HASHTAGS | {"tool": "publish", "argument": "text"}
    rule = api.post("/rules", text="Never use hashtags.", check=check, enforce=True, fix=True)

    def reply(request):
        if request.body["messages"][-1]["role"] == "tool":
            return "Posted."
        return calling("publish", text="Hi" if "hashtags" in request.system else "Hi #new")

    model.default = reply
    trial = finish(api.post(f"/rules/{rule['id']}/trials", agent="writer", tasks=TASKS))
    assert (trial["verdict"], trial["finished"], tool_server.requests) == ("helps", 18, [])
    assert "stand-in" in model.requests[1].last


def test_the_calls_that_would_have_been_sent_are_shown_side_by_side(pages, add_tool, model, rule, try_out):
    add_tool(mutating=True)
    model.will(calling("publish", text="Plain"), "Posted.", calling("publish", text="Tagged"), "Posted.")
    trial = try_out(rule, TASKS[:1])
    for path in (f"/trials/{trial['id']}", f"/trials/comparisons/{trial['comparisons'][0]['id']}/pick"):
        assert all(f"&quot;{text}&quot;" in pages.read(path) for text in ("Plain", "Tagged"))


def test_a_recorded_result_is_replayed_without_what_a_reviewer_added(
    api, add_tool, tool_server, model, rule, run_task, hold_of, carry_on, finish
):
    add_tool(mutating=True, needs_approval=True)
    model.will(calling("publish", text="Draft"), "Posted.")
    run = run_task()
    api.post(f"/holds/{hold_of(run)['id']}/approve", arguments={"text": "Better"}, note="Say it better.")
    carry_on(run)
    model.will(calling("publish", text="Better"), "Posted.", calling("publish", text="Draft"), "Posted.")
    finish(api.post(f"/rules/{rule['id']}/trials", agent="writer"))
    assert (model.requests[-3].last, len(tool_server.requests)) == ('{"id": "p1"}', 1)
    assert "stand-in" in model.requests[-1].last
    assert (Effect.objects.count(), Hold.objects.count()) == (1, 1)


def test_a_trial_reads_no_memory_and_leaves_no_trace(
    api, pages, model, tool_server, run_task, try_out, group, pairs_of
):
    model.will("Wrong.", reflecting("Mention the zebra."), "Right.")
    run_task(TASKS[0], expected={"kind": "contains", "value": "Right"})
    rule = api.post("/rules", text="Never use hashtags.", check=NO_HASHTAGS, enforce=True)
    api.patch(
        "/agents/writer", webhook_url=tool_server.url, webhook_secret_env="THRICE_KEY_HOOK", max_attempts=2
    )

    def state():
        paths = ("/stats", "/runs", "/inbox", f"/rules/{rule['id']}/obedience")
        stored = (Reflection, Evidence, Receipt, Delivery, CheckResult, Announcement)
        return group(), [api.get(path) for path in paths], [each.objects.count() for each in stored]

    before, asked = state(), len(model.requests)
    model.default = lambda request: "A post. #new" if request.last in TASKS else reflecting("Drop the tag.")
    trial = try_out(rule, TASKS[:2])
    assert state() == before
    assert not any("zebra" in request.system for request in model.requests[asked:])
    assert any("Drop the tag." in request.system for request in model.requests[asked:])

    path = f"/runs/{pairs_of(trial)[0]['enforced']['run_id']}"
    assert (api.get(path)["status"], "A post. #new" in pages.read(path)) == ("failed", True)
    for action, body in (("corrections", {"note": "No."}), ("verdict", {"good": True}), ("rerun", {})):
        assert api.refused("POST", f"{path}/{action}", **body)[0] == 404
    model.requests.clear()
    run_task(TASKS[0])
    assert "zebra" in model.requests[0].system


def test_by_default_the_evidence_is_topped_up_to_twenty_and_reported_apart(
    api, pages, agent, model, report, finish, pairs_of
):
    for number in range(25):
        report(f"Announce release {number}.", score=number % 2)
    report("Another agent's task.", agent="other")
    made = {"make_rule": True}
    for name in ("one", "two"):
        path = f"/runs/{report(f'Mend {name}.')['id']}/corrections"
        saved = api.post(
            path, note="No hashtags.", corrected_output=f"Mended {name}!", keep_example=True, **made
        )
        made = {"strengthens": saved["rule_id"]}
    api.patch(f"/rules/{made['strengthens']}", check=NO_HASHTAGS)
    model.default = lambda request: obeying(request) if "Mend" in request.last else "A post."
    trial = finish(api.post(f"/rules/{made['strengthens']}/trials", agent="writer"))

    [result], tasks = trial["comparisons"], {pair["task"] for pair in pairs_of(trial)}
    assert (len(tasks), "Another agent's task." in tasks) == (20, False)
    assert (result["counts"], result["evidence_counts"]) == ({"fixed": 2, "unchanged": 18}, {"fixed": 2})
    assert (result["verdict"], result["more_tasks"], result["unneeded"]) == ("unclear", 30, False)
    assert (result["rates"]["without"], result["rates"]["with"], result["tokens"]["with"]) == (90, 100, 15)
    assert result["rates"]["low"] < 0 < result["rates"]["change"] < result["rates"]["high"]
    assert "On its evidence</dt><dd>2 fixed" in pages.read(f"/trials/{trial['id']}")
    prompts = "".join(request.system for request in model.requests if request.last == "Mend one.")
    assert (prompts.count("Mended two!"), prompts.count("Mended one!")) == (1, 0)


def test_one_click_tries_a_pattern_with_the_check_that_its_words_suggest(
    api, agent, model, report, group, finish
):
    for task in TASKS:
        report(task, reflections=["Never use hashtags in a post."])
    [pattern], reviewer = group(), Pages("reviewer")
    path = f"/trials/new?pattern={pattern['id']}"
    assert (
        "6 of them its evidence: 12 runs"
        in reviewer.client.get(f"{path}&brief=1", HTTP_HX_REQUEST="true").text
    )
    for _ in range(2):
        assert "0 of 12 runs have ended" in reviewer.submit(path, start="1", form_key="a" * 32).text
    model.default = obeying
    [trial] = api.items("/trials")
    assert finish(trial)["verdict"] == "helps"
    assert "6 fixed, 0 broken" in reviewer.read(f"/patterns/{pattern['id']}")


def test_the_estimate_comes_first_and_starts_nothing(api, pages, provider, model, rule):
    api.post("/suites", name="Core", csv="task,key\nOne,a\nTwo,b\nTwo,c\n")
    about = {"agent": "writer", "rule": rule["id"], "suite": "Core"}
    assert api.post("/trials/estimate", **about)["cost"] is None
    api.patch(f"/providers/{provider['id']}", input_price=2, output_price=2)
    estimate = Api("operator").post("/trials/estimate", **about)
    assert (estimate["tasks"], estimate["runs"]) == (2, 4)
    assert estimate["cost"] == pytest.approx(estimate["tokens"] * 2e-6)
    assert f"about {estimate['tokens']:,} tokens" in pages.read(f"/trials/new?rule={rule['id']}&suite=Core")
    assert (api.items("/trials"), model.requests) == ([], [])


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({}, "no past task"),
        ({"tasks": [" "]}, "none that is empty"),
        ({"tasks": list(map(str, range(201)))}, "200 tasks at most"),
        ({"suite": "Missing"}, "no suite named"),
        ({"suite": "Core", "tasks": TASKS}, "not both"),
        ({"agent": "outside", "tasks": TASKS}, "an agent that runs here"),
    ],
)
def test_a_trial_that_cannot_run_is_refused_with_its_cause(api, rule, body, said):
    assert said in api.refused("POST", f"/rules/{rule['id']}/trials", **{"agent": "writer", **body})[1]
    assert api.items("/trials") == []


@pytest.mark.parametrize("entry_point", ["api", "page"])
def test_a_cancelled_trial_stops_and_has_no_verdict(api, pages, model, rule, finish, entry_point):
    model.default = obeying
    trial = api.post(f"/rules/{rule['id']}/trials", agent="writer", tasks=TASKS)
    path = f"/trials/{trial['id']}"
    for run in Run.everything.order_by("pk")[:10]:
        execute(run.pk)
    conclude_finished()
    assert (api.get(path)["status"], "10 of 12 runs have ended" in pages.read(path)) == ("running", True)
    (Api("operator").post if entry_point == "api" else Pages("operator").submit)(f"{path}/cancel")
    trial = finish(trial)
    assert (trial["cancelled"], trial["fixed"], trial["verdict"], len(model.requests)) == (
        True,
        5,
        "unclear",
        10,
    )
    assert "stopped early has no verdict" in pages.read(path)


def test_a_pair_with_an_outside_fault_is_not_scored(pages, add_tool, tool_server, model, rule, try_out):
    add_tool("look")
    tool_server.default = Response("Down.", 503)
    model.will(
        Response({"error": "No."}, 400), "A post.", calling("look", text="it"), "It is #down", "A post."
    )
    model.default = obeying
    trial = try_out(rule, TASKS[:3])
    assert trial["comparisons"][0]["counts"] == {"unscored": 2, "fixed": 1}
    assert "2 not scored" in pages.read(f"/trials/{trial['id']}")


def test_a_self_evaluation_that_one_side_lacks_decides_nothing(api, model, rule, try_out):
    api.patch("/agents/writer", self_evaluation="always")
    model.will("A post.", scoring(10), "A post.", "Hm.", "Hm.")
    assert try_out(rule, TASKS[:1])["comparisons"][0]["counts"] == {"unchanged": 1}


def test_what_enforcement_adds_is_no_part_of_the_verdict(api, pages, model, rule, try_out):
    api.patch(f"/rules/{rule['id']}", enforce=True, fix=True)
    model.default = "A post. #new"
    trial = try_out(rule)
    rates = trial["comparisons"][0]["rates"]
    assert (trial["verdict"], trial["fixed"], rates["with"], rates["enforced"]) == ("unclear", 0, 0, 100)
    assert "no part of the verdict" in pages.read(f"/trials/{trial['id']}")


@pytest.mark.parametrize(("fair", "verdict"), [(True, "helps"), (False, "unclear")])
def test_a_judge_sees_each_pair_in_both_orders(api, agent, model, try_out, fair, verdict):
    rule = api.post("/rules", text="Be polite.", check={"kind": "judge", "value": "Is it polite?"})

    def reply(request):
        if request.last in TASKS:
            return "Please." if "polite" in request.system else "Now."
        return "B" if fair and "<B>\nPlease." in request.last else "A"

    model.default = reply
    assert (try_out(rule)["verdict"], len(model.requests)) == (verdict, 24)


@pytest.mark.parametrize("entry_point", ["api", "page"])
def test_a_reviewer_picks_the_better_of_two_unlabelled_outputs(
    api, agent, model, try_out, pairs_of, entry_point
):
    rule = api.post("/rules", text="Be polite.")
    model.default = lambda request: "Please." if "polite" in request.system else "Now."
    trial, reviewer, pages = try_out(rule), Api("reviewer"), Pages("reviewer")
    assert (trial["verdict"], trial["unchanged"]) == ("unclear", 6)
    path = f"/comparisons/{trial['comparisons'][0]['id']}/pick"
    assert Api("operator").refused("POST", f"{path}s", task=1, better="a")[0] == 403
    for pair in pairs_of(trial):
        if entry_point == "api":
            reviewer.post(f"{path}s", task=pair["task_id"], better="ab"[pair["unlabelled"].index("Please.")])
        else:
            page = pages.read(f"/trials{path}")
            assert "/runs/" not in page.partition("<main")[2].partition("</main>")[0]
            better = "ab"[page.index("Please.") > page.index("Now.")]
            pages.submit(f"/trials{path}?task={pair['task_id']}", better=better)
    trial = api.get(f"/trials/{trial['id']}")
    assert (trial["verdict"], trial["fixed"]) == ("helps", 6)


def test_only_an_admin_tries_a_suite_that_has_another_agents_tasks(api, agent, report, rule):
    reviewer, pages = Api("reviewer"), Pages("reviewer")
    reviewer.post("/suites", name="Own", runs=[report("Post it.")["id"]])
    reviewer.post("/suites", name="Theirs", runs=[report("I am Ingrid Zorblat.", agent="outside")["id"]])
    about = {"agent": "writer", "rule": rule["id"]}
    status, said = reviewer.refused("POST", "/trials", suite="Theirs", **about)
    assert (status, "tasks from runs of outside" in said) == (403, True)
    assert said in pages.submit(f"/trials/new?rule={rule['id']}", suite="Theirs", start="1", **about).text
    assert api.items("/trials") == []
    assert reviewer.post("/trials", suite="Own", **about)["runs"] == 2
    assert api.post("/trials", suite="Theirs", **about)["runs"] == 2


def test_a_playbooks_text_without_its_name_starts_no_audit(api, rule):
    status, said = api.refused("POST", "/trials", agent="writer", body="Be brief.", tasks=TASKS)
    assert (status, "Name the playbook" in said, api.items("/trials")) == (422, True, [])
