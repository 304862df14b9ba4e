import html
import re
from datetime import timedelta

import pytest

from runs_app.models import Run
from runs_app.runs import statistics
from tests.runs_app import spans
from tests.runs_app.shapes import calling, chat, records, result, trials
from tests.support.clients import Api
from thrice.core import clock


def listed(page):
    return [int(id) for id in re.findall(r'class="title clip" href="/runs/(\d+)', page)]


@pytest.mark.parametrize(("score", "status"), [(None, "unscored"), (0.49, "failed"), (0.5, "succeeded")])
def test_an_agents_token_reports_a_run_and_its_score_sets_the_status(api, score, status):
    run = Api("agent").post("/runs/report", agent="new", task="Hi", output="", task_key=17, score=score)
    assert (run["status"], run["task_key"], run["source"]) == (status, "17", "reported")
    assert [step["kind"] for step in api.items(f"/runs/{run['id']}/steps")] == ["user", "assistant"]


@pytest.mark.parametrize(
    ("fields", "status", "said"),
    [
        ({"task": " "}, 422, "task"),
        ({"agent": "../x"}, 422, "lower-case"),
        ({"messages": [{"content": "Hi"}]}, 422, "Message 1"),
        ({"messages": chat() * 5001}, 413, "10,000 steps"),
    ],
)
def test_a_bad_report_is_refused_and_stores_nothing(api, fields, status, said):
    answer = api.refused("POST", "/runs/report", **{"agent": "bot", "task": "Hi", "output": "", **fields})
    assert (answer[0], said in answer[1], api.items("/runs")) == (status, True, [])


@pytest.mark.parametrize("entry_point", ["api", "page"])
@pytest.mark.parametrize(("score", "evaluated"), [(1, "succeeded"), (0, "failed"), (None, "unscored")])
def test_a_verdict_overrides_the_evaluator_until_it_is_withdrawn(
    api, pages, report, entry_point, score, evaluated
):
    path = f"/runs/{report(score=score)['id']}"
    for word, good, status in (
        ("bad", False, "failed"),
        ("good", True, "succeeded"),
        ("none", None, evaluated),
    ):
        if entry_point == "api":
            api.post(f"{path}/verdict", good=good)
        else:
            pages.submit(f"{path}/verdict", verdict=word)
        assert (api.get(path)["status"], api.get(path)["verdict"]) == (status, good)
        assert api.get("/stats")["succeeded"] == (status == "succeeded")


def test_only_finished_runs_that_nobody_reviewed_wait_for_review(api, pages, agent, report):
    first, judged, corrected, last = (report()["id"] for _ in range(4))
    queued = api.post("/runs", agent="writer", task="Write.")["id"]
    assert api.refused("POST", f"/runs/{queued}/verdict", good=True)[0] == 409
    api.post(f"/runs/{judged}/verdict", good=True)
    api.post(f"/runs/{corrected}/corrections", note="Be brief.")
    assert listed(pages.read("/runs?unreviewed=1")) == [last, first]
    assert [pages.client.get(f"/runs/{id}/next").url for id in (last, first)] == [
        f"/runs/{first}",
        f"/runs/{last}",
    ]


@pytest.mark.parametrize(
    "query",
    [
        "agent=support",
        "status=failed",
        "tag=Refund",
        "task_key=T-9",
        "q=返金",
        "q=PARCEL+lost",
        "q=100%25",
        "q=t-9",
    ],
)
def test_each_filter_finds_the_same_run_in_the_page_and_the_api(api, pages, report, query):
    report("A parcel of 100 pens", tags=["refunds"], score=1, task_key="1")
    run = report("Lost 100% 返金", agent="support", output="Parcel", tags=["refund"], score=0, task_key="T-9")
    assert (
        listed(pages.read(f"/runs?{query}"))
        == [found["id"] for found in api.items(f"/runs?{query}")]
        == [run["id"]]
    )


def test_paging_keeps_its_filter_and_its_place_while_runs_arrive(api, pages, write, command, report):
    report()
    command(write("a.json", records(60)))
    everything = [run["id"] for run in api.items("/runs?agent=bot&limit=500")]
    first = pages.read("/runs?agent=bot")
    report(agent="bot")
    second = pages.read(html.unescape(re.search(r'href="([^"]*cursor=\d+)"', first)[1]))
    assert listed(first) + listed(second) == everything
    assert len(listed(second)) == 10


def test_reflections_are_listed_and_searched(api, pages, report):
    report(score=0, reflections=["Check the stock first.", " "])
    report(score=1, reflections=["Sign the letter."])
    assert len(api.items("/reflections")) == 2
    for query in ("q=stock", "status=failed"):
        page = pages.read(f"/reflections?{query}")
        assert ("Check the stock" in page, "Sign the letter" in page) == (True, False)


def test_each_tool_result_is_under_its_own_call_though_ids_repeat(pages, report):
    messages = [
        *(calling(("x", "tool-1"), ("x", "tool-2")), result("x", "result-1"), result("x", "result-2")),
        *(calling(("a", "tool-3"), ("b", "tool-4")), result("b", "result-4"), result("a", "result-3")),
    ]
    page = pages.read(f"/runs/{report(messages=messages)['id']}")
    assert re.findall(r"(?:tool|result)-\d", page) == [
        f"{kind}-{n}" for n in "1234" for kind in ("tool", "result")
    ]


def test_five_megabytes_anywhere_keep_the_page_small_and_open_on_demand(pages, report):
    blob = "QUJD" * 1_250_000
    call = {"role": "assistant", "tool_calls": [{"name": "save", "arguments": blob}]}
    run = report(blob, output=blob, messages=[call, result("", blob)])
    assert len(pages.read(f"/runs/{run['id']}")) < 100_000
    assert len(pages.read("/runs")) < 50_000
    assert pages.read(f"/runs/{run['id']}/text/2") == blob


def test_150_levels_of_spans_keep_the_page_small_and_lose_no_step(api, pages):
    results = {level: f"level-{level}." + "QUJD" * 10_000 for level in range(2, 151)}
    nested = []
    for level, text in results.items():
        nested += [
            spans.span(level, level - 1, {"openinference.span.kind": "CHAIN"}, at=(level, 400 - level)),
            spans.span(
                1000 + level, level, spans.tool(result=text, call_id=str(level)), at=(level, level + 1)
            ),
        ]
    spans.send(api, [spans.span(1, 0, spans.agent(task="Go deep."), at=(1, 400)), *nested])
    [run] = Run.objects.all()
    page = pages.read(f"/runs/{run.pk}")
    assert len(page) < sum(map(len, results.values())) / 5
    deepest = run.steps.get(text__startswith="level-150.")
    assert pages.read(f"/runs/{run.pk}/text/{deepest.position}") == results[150]
    assert run.steps.filter(kind="tool").count() == len(results)


def test_a_long_attempt_loads_in_parts_and_a_link_reaches_any_step(pages, report):
    path = (
        f"/runs/{report(messages=[{'role': 'user', 'content': f'turn-{n}.'} for n in range(1, 451)])['id']}"
    )
    assert re.findall(r"turn-(\d+)\.", pages.read(path)) == [str(n) for n in range(1, 201)]
    assert "turn-201." in pages.read(f"{path}/attempts/1?from=201")
    assert "turn-440." in pages.read(f"{path}?step=440")


def test_markup_stays_text(pages, report):
    markup = '"><img src=x onerror=alert(1)>'
    messages = [*chat(markup, markup), calling((markup, markup)), result(markup, markup)]
    run = report(
        markup, output=markup, task_key=markup, tags=[markup], reflections=[markup], messages=messages
    )
    for path in (f"/runs/{run['id']}", "/runs", "/reflections"):
        page = pages.read(path)
        assert ("&lt;img src=x" in page, "<img src=x" in page) == (True, False)
    assert pages.client.get(f"/runs/{run['id']}/text/output")["Content-Type"].startswith("text/plain")


@pytest.mark.parametrize(
    "content", [r'{"name": "\ud83d"}', r'"\u0000"', "[" * 800 + "]" * 800], ids=["half", "nul", "deep"]
)
def test_awkward_json_in_a_tool_result_is_shown_safely(pages, report, content):
    page = pages.read(f"/runs/{report(messages=[calling(('x', 'find')), result('x', content)])['id']}")
    assert "\x00" not in page
    assert len(page) < 100_000


def test_the_learning_curve_counts_judged_runs_by_the_attempt_that_solved_them(
    api, pages, write, command, report
):
    command(*(write(name, results) for name, results in trials([0, 0, 2, 9], 4).items()))
    report(agent="bot")
    assert api.get("/agents/bot/curve") == {"runs": 4, "solved_by_attempt": [2, 2, 3, 3]}
    assert "3 of 4" in pages.read("/agents/bot")
    assert api.get("/agents/nobody/curve") == {"runs": 0, "solved_by_attempt": []}


def test_success_by_day_leaves_out_imports_and_unjudged_runs(write, command, report):
    command(write("a.json", records(2)))
    with clock.at(clock.now() - timedelta(days=1)):
        for score in (1, 0, None):
            report(score=score)
    assert [day.rate.percent for day in statistics.activity_by_day(3).values()] == [None, 50, None]
