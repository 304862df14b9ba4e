import html
import json
import re

import pytest
from django.utils.html import strip_tags

from runs_app.models import Reflection, Step
from runs_app.reading.marks import Amounts
from tests.runs_app.reading.conversations import ASKED, calls, says
from tests.support.clients import Pages, section

HTMX = {"HX-Request": "true"}


def marked(page):
    return re.findall(r'id="([\w-]+)" data-step data-marked="(\w+)"', page)


def linked(page):
    return re.findall(r'linked" id="([\w-]+)"', page), re.findall(r'id="call-([\d-]+)" open', page)


def picked(page):
    return [html.unescape(strip_tags(each)) for each in re.findall("<mark>(.*?)</mark>", page)]


def test_a_message_has_its_rendering_and_its_source_and_loads_no_image(pages, report):
    said = "**Done** ![chart](https://a.example/c.png)"
    page = pages.read(f"/runs/{report(output=said)['id']}")
    assert ("<strong>Done</strong>" in page, said in page, 'src="https' in page) == (True, True, False)


def test_a_long_result_becomes_a_tree_when_it_is_unfolded(pages, report):
    rows = json.dumps([{"id": n, "note": "x" * 60} for n in range(150)])
    pk = report(messages=[*ASKED, *calls(("search", {"q": "a"}, rows))])["id"]
    address = f"/runs/{pk}/text/3?of=text"
    assert f'hx-get="{address}" hx-trigger="intersect once"' in pages.read(f"/runs/{pk}")
    assert '<span class="literal">149</span>' in pages.client.get(address, headers=HTMX).text
    assert pages.read(address) == rows
    assert pages.read(f"/runs/{pk}/text/2?call=1") == '{"q": "a"}'
    assert pages.client.get(f"/runs/{pk}/text/2?call=2").status_code == 404


def test_expected_calls_stand_beside_the_actual_with_what_differs_picked_out(pages, report):
    legs = [{"flight": "A1"}, {"flight": "B2"}]
    expected = [
        {"name": "rebook", "arguments": {"legs": legs, "id": 1}},
        {"name": "refund", "arguments": {"sum": 5}},
        {"name": "get_user", "arguments": {}},
    ]
    rebooked = {"id": 1.0, "legs": [{"flight": "A1", "note": "unlisted"}, {"flight": "C3"}]}
    messages = [*ASKED, *calls(("get_user", {}), ("rebook", rebooked), ("cancel", {"id": 2}))]
    page = pages.read(f"/runs/{report(messages=messages, expected_calls=expected)['id']}")
    outcomes = re.findall(r'<summary><span class="status [^>]*>(.*?)</span> <b class="code">(\w+)', page)
    assert outcomes == [
        ("Wrong arguments", "rebook"),
        ("Never made", "refund"),
        ("Unexpected", "cancel"),
        ("As expected", "get_user"),
    ]
    # Once in the summary, and once at the call.
    assert picked(page) == ['"B2"', '"C3"'] * 2
    assert "1 of 3 made as expected" in section(page, "expected")
    assert marked(page) == [("step-2-2", "flagged"), ("step-2-3", "flagged"), ("step-6", "flagged")]


def test_failed_corrected_and_first_wrong_steps_are_marked(api, pages, report):
    messages = [*ASKED, *calls(("find", {}, "Error: no such order"), ("send", {})), *says("Sent.")]
    pk = report(messages=messages, output="Sent.", score=0, reflections=["Find the order first."])["id"]
    Reflection.objects.update(step=5)
    api.post(f"/runs/{pk}/corrections", note="Ask before you send.", step=2, call=2)
    taken_back = api.post(f"/runs/{pk}/corrections", note="Be brief.", step=1)
    api.post(f"/corrections/{taken_back['id']}/withdraw")
    page = pages.read(f"/runs/{pk}")
    assert marked(page) == [("step-2-1", "failed"), ("step-2-2", "corrected"), ("step-5", "flagged")]
    assert "Ask before you send." in section(page, "attempts")


def test_a_broken_check_marks_the_call_or_the_answer_that_broke_it(api, pages, report):
    api.post("/rules", text="No hashtags.", check={"kind": "forbid_regex", "value": "#\\w+"}, enforce=True)
    short = api.post("/rules", text="Be short.", check={"kind": "max_chars", "value": 5}, enforce=True)
    messages = [*ASKED, *calls(("post", {"text": "Hi"}), ("post", {"text": "#Hi"})), *says("It is posted.")]
    page = pages.read(f"/runs/{report(messages=messages, output='It is posted.')['id']}")
    assert marked(page) == [("step-2-2", "flagged"), ("step-5", "flagged")]
    assert f"Broke rule {short['id']}" in page.partition('id="step-5"')[2].partition("</section>")[0]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", ([], [])),
        ("step=2", (["step-2"], ["2-1", "2-2"])),
        ("step=2&call=2", (["step-2-2"], ["2-2"])),
        ("step=3", (["step-2-1"], ["2-1"])),
        ("step=5", (["step-5-1"], ["5-1"])),
    ],
)
def test_a_link_highlights_and_unfolds_its_step_or_call(pages, report, query, expected):
    pk = report(messages=[*ASKED, *calls(("a", {}), ("b", {}), text="Looking."), *calls(("c", {}))])["id"]
    assert linked(pages.read(f"/runs/{pk}?{query}")) == expected


def test_a_link_to_no_step_says_so(pages, report):
    assert "This run has no step 9." in pages.read(f"/runs/{report()['id']}?step=9")


def test_a_long_run_keeps_results_with_their_calls_and_links_to_marks_that_are_not_loaded(pages, report):
    results = {10: "Error: early", 140: "Error: late"}
    turns = [each for n in range(150) for each in calls(("a", {}), ("b", {}, results.get(n, "Fine.")))]
    path = f"/runs/{report(messages=[*ASKED, *turns])['id']}"
    first, last = pages.read(path), pages.read(f"{path}?step=424")
    assert f'href="{path}?step=424#step-424" data-marked' in first
    assert f'href="{path}?step=34#step-34" data-marked' in last
    assert linked(last) == (["step-422-2"], ["422-2"])
    rest = pages.read(re.search(r'hx-get="([^"]*from=\d+)"', first)[1])
    for page in (first, last, rest):
        assert ("None is recorded here" in page, "turn-tool" in page) == (False, False)


def test_the_slow_and_the_costly_step_stand_out(api, pages, report):
    pk = report(messages=[*ASKED, *(each for n in range(4) for each in calls((f"tool{n}", {})))])["id"]
    Step.objects.filter(position__gt=1).update(seconds=1)
    Step.objects.filter(kind="assistant").update(cost=0.01)
    Step.objects.filter(position=5).update(seconds=30)
    Step.objects.filter(position=8).update(cost=0.5)
    page = pages.read(f"/runs/{pk}")
    assert re.findall('class="outstanding"[^>]*>(.*?)<', page) == ["Slow: 30.0 s", "Costly: $0.50"]
    steps = api.items(f"/runs/{pk}/steps")
    assert [(step["seconds"], step["cost"]) for step in (steps[4], steps[7])] == [(30, None), (1, 0.5)]


def test_among_like_steps_none_stands_out():
    assert Amounts.of(enumerate([1.0, 1.2, 0.9, None, 1.5])).outstanding == set()


def test_an_executed_step_keeps_what_it_cost(api, provider, run_task):
    api.patch(f"/providers/{provider['id']}", input_price=10, output_price=20)
    run = run_task()
    [step] = [step for step in api.items(f"/runs/{run['id']}/steps") if step["kind"] == "assistant"]
    assert step["cost"] == pytest.approx((step["input_tokens"] * 10 + step["output_tokens"] * 20) / 1e6)
    assert step["cost"] > 0


def test_a_bad_run_is_shown_beside_the_likest_good_one_from_where_they_part(pages, report):
    def run(score, *made, key="T-1"):
        messages = [*ASKED, *says("Hello there."), *(each for call in made for each in calls(call))]
        return report(messages=messages, task_key=key, score=score)["id"]

    look = ("get_booking", {"id": 1})
    bad = run(0, look, ("cancel", {"id": 2, "refund": True}))
    assert "/beside" not in pages.read(f"/runs/{bad}")
    like = run(1, look, ("cancel", {"id": 1, "refund": True}))
    unlike = run(1, ("get_user", {}), ("search", {}), ("cancel", {"id": 1}))
    stranger = run(1, look, key="T-2")
    assert f"/runs/{bad}/beside" in pages.read(f"/runs/{bad}")
    page = Pages("viewer").read(f"/runs/{bad}/beside")
    assert "They called cancel with different arguments" in section(page, "parting")
    assert (picked(page), "Hello there." in page) == (["2", "1"], False)
    assert linked(page)[0] == [f"run-{bad}-step-5-1", f"run-{like}-step-5-1"]
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert f"Good, run {unlike}" in pages.read(f"/runs/{bad}/beside?other={unlike}")
    assert f"Bad, run {bad}" in pages.read(f"/runs/{like}/beside")
    refused = pages.client.get(f"/runs/{bad}/beside?other={stranger}", follow=True)
    assert "That is no run of this task" in refused.text


def test_the_turns_of_one_session_are_not_tries_of_one_task(pages, report):
    report("Where is it?", session="s", score=1)
    assert "/beside" not in pages.read(f"/runs/{report('Cancel it.', session='s', score=0)['id']}")


def test_a_page_holds_a_bounded_number_of_calls_and_a_link_reaches_the_rest(pages, report, monkeypatch):
    monkeypatch.setattr("runs_app.reading.conversation.MAX_CALLS", 4)
    turns = [each for _ in range(3) for each in calls(*[("a", {})] * 3)]
    path = f"/runs/{report(messages=[*ASKED, *turns])['id']}"
    assert pages.read(path).count('<div class="call') == 6
    assert linked(pages.read(f"{path}?step=10&call=3"))[0] == ["step-10-3"]
