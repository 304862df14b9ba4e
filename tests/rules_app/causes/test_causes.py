import re
from datetime import timedelta

import pytest
from django.core.management import call_command

from rules_app.causes import selectors, services
from rules_app.models import Decision, Rule
from tests.runs_app.shapes import using
from thrice.core import clock

CANCEL = {"kind": "unexpected_call", "subject": "cancel"}
FAILURES = "/agents/writer/failures"


@pytest.fixture
def cancelling(report):
    def cancelling(key, score=0, result="Done."):
        messages = using(("get_order", {}, "ok"), ("cancel", {"order": f"A{key}"}, result))
        return report(task_key=str(key), score=score, messages=messages, expected_calls=[])

    return cancelling


def rows(api, *fields):
    return [tuple(row[name] for name in fields) for row in api.items(FAILURES)]


def test_the_api_counts_each_kind_for_an_agent_with_no_set_up(api, report, cancelling, group):
    assert api.items(FAILURES) == []
    rule = api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 9}, enforce=True)
    for key in (1, 1, 2):
        cancelling(key)
    report(score=1, messages=using(("get_order", {}, "Error: 503")))
    report(
        score=0,
        messages=using(("pay", {"n": 1}, "ok")),
        expected_calls=[{"name": "pay", "arguments": {"n": 2}}],
    )
    report(output="Far too long a post.", expected_calls=[{"name": "mail"}])
    for key in "abc":
        run = report(task_key=key, score=0)
        if key != "c":
            api.post(f"/runs/{run['id']}/corrections", note="Name the customer in the greeting.")
    group()
    assert rows(api, "kind", "tool", "runs", "failed", "tasks", "rank") == [
        ("unexpected_call", "cancel", 3, 3, 2, 1),
        ("pattern", None, 2, 2, 2, 2),
        ("missing_call", "mail", 1, 1, 1, 3),
        ("wrong_arguments", "pay", 1, 1, 1, 4),
        ("rule", None, 1, 1, 1, 5),
        ("called", "get_order", 4, 3, 3, None),
        ("called", "cancel", 3, 3, 2, None),
        ("called", "pay", 1, 1, 1, None),
        ("tool_error", "get_order", 1, 0, 1, None),
    ]
    labels = [label for (label,) in rows(api, "label")]
    assert (labels[1], labels[4]) == (
        "Name the customer in the greeting.",
        f"Broke rule {rule['id']}: Be brief.",
    )
    assert (api.get(FAILURES)["failed"], api.get(FAILURES)["unexplained"]) == (8, 1)
    assert [each["run_id"] for each in api.items(f"{FAILURES}/runs")] == [run["id"]]
    [wrong] = api.items(f"{FAILURES}/runs?kind=wrong_arguments&subject=pay")
    assert (wrong["step"], wrong["detail"]) == (2, "n: 1 instead of 2")


def test_the_agents_page_leads_with_it_and_each_row_opens_its_runs_at_the_step(pages, report, cancelling):
    first, second, other = cancelling(1), cancelling(2), report("Something else.", score=0)
    page = pages.read("/agents/writer")
    assert page.index("Why it fails") < page.index("Called <code>cancel</code> when") < page.index("Learning")
    assert "1 failure has no known cause yet" in page
    assert f"/runs/{other['id']}?" in pages.read(f"{FAILURES}/unexplained")
    listed = pages.read(f"{FAILURES}/unexpected_call?subject=cancel")
    links = re.findall(r'href="(/runs/\d+\?step=4&amp;list=[^"]*)#step-4"', listed)
    assert (len(links), "order: A2" in listed) == (2, True)
    following = links[0].replace("&amp;", "&").replace("?", "/next?", 1)
    assert links[0].startswith(f"/runs/{second['id']}?")
    assert pages.client.get(following).url.startswith(f"/runs/{first['id']}?step=4")
    assert "Called <code>get_order</code>" in pages.read(FAILURES)
    assert pages.client.get(f"{FAILURES}/unexpected_call?subject=other").status_code == 404


def test_a_broken_rule_opens_at_the_call_that_broke_it(api, pages, report):
    rule = api.post(
        "/rules", text="Never cancel.", check={"kind": "tool_never", "value": "cancel"}, enforce=True
    )
    report(messages=using(("get_order", {}, "ok"), ("cancel", {}, "ok"), ("mail", {}, "ok")))
    [run] = api.items(f"{FAILURES}/runs?kind=rule&subject={rule['id']}")
    assert ("cancel" in run["detail"], run["step"]) == (True, 4)
    assert f'href="/runs/{run["run_id"]}?step=4&amp;list=' in pages.read(
        f"{FAILURES}/rule?subject={rule['id']}"
    )


def test_each_run_that_broke_a_rule_has_its_own_step_also_for_an_answer(api, report):
    never = api.post(
        "/rules", text="Never cancel.", check={"kind": "tool_never", "value": "cancel"}, enforce=True
    )
    brief = api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 3})
    for before in (0, 2):
        report(messages=using(*[("get_order", {}, "ok")] * before, *[("cancel", {}, "ok")] * 2))
    steps = [
        [run["step"] for run in api.items(f"{FAILURES}/runs?kind=rule&subject={rule['id']}")]
        for rule in (never, brief)
    ]
    assert steps == [[6, 2], [10, 6]]


def test_a_missed_call_opens_where_the_agent_last_spoke_of_it_and_is_marked_there(api, pages, report):
    talk = ["Hello.", "How can I help?", "Cancel A17.", "A17 cannot be cancelled.", "Fine.", "Goodbye!"]
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(talk)]
    expected = [{"name": "cancelOrder", "arguments": {"order": "A17"}}, {"name": "mail"}]
    run = report("Hello.", output="Goodbye!", score=0, messages=messages, expected_calls=expected)
    [spoken], [unspoken] = (
        api.items(f"{FAILURES}/runs?kind=missing_call&subject={tool}") for tool in ("cancelOrder", "mail")
    )
    assert (spoken["step"], spoken["detail"]) == (4, "Never called. It said: A17 cannot be cancelled.")
    assert unspoken["step"] == 6
    marks = re.findall(
        r'"position">(\d+)</span><b[^>]*>Missed call</b><bdi[^>]*>(\w+)', pages.read(f"/runs/{run['id']}")
    )
    assert marks == [("4", "cancelOrder"), ("6", "mail")]


def test_the_failures_with_no_cause_are_counted_beyond_those_that_are_read(
    api, pages, report, cancelling, monkeypatch
):
    monkeypatch.setattr(selectors, "FAILURES_READ", 2)
    for key in "abc":
        report(task_key=key, score=0)
    report(
        score=0, messages=using(("cancel", {}, "ok"), ("pay", {}, "ok")), expected_calls=[{"name": "mail"}]
    )
    cancelling(1), cancelling(2)
    assert (api.get(FAILURES)["failed"], api.get(FAILURES)["unexplained"]) == (6, 3)
    page = pages.read("/agents/writer")
    assert ("3 failures have no known cause" in page, "Of the latest 2 failures" in page) == (True, True)


def test_a_rows_page_quotes_the_instructions_that_every_task_had_about_the_tool(pages, report):
    policy = "# Shop\nBe polite.\n## Cancelling\n- Only unpaid orders qualify.\n## Refunds\nThey take a week."
    for name in ("Ann", "Bob"):
        system = {"role": "system", "content": f"{policy}\n{name} may cancel twice."}
        report(task_key=name, score=0, expected_calls=[], messages=[system, *using(("cancel", {}, "ok"))])
    page = pages.read(f"{FAILURES}/unexpected_call?subject=cancel")
    assert re.findall(r'<span class="quote" dir="auto">(.*?)<', page) == ["Only unpaid orders qualify."]


def test_an_error_explains_no_failure_that_its_expected_calls_explain(api, pages, report, group):
    for key in "123":
        calls = using(("pay", {}, f"Error: order A{key} is not paid"))
        report(
            task_key=key, score=0, messages=calls, expected_calls=None if key == "3" else [{"name": "mail"}]
        )
    [pattern] = group()
    [item] = api.items("/inbox?kind=pattern")
    assert (pattern["data_points"], item["explains"]) == (3, 1)
    for address in ("/patterns", f"/patterns/{pattern['id']}"):
        assert 'href="/agents/writer#why"' in pages.read(address)


def test_a_row_becomes_a_rule_once_and_says_so_until_that_is_undone(api, pages, cancelling):
    cancelling(1)
    pages.submit(f"{FAILURES}/remedy", **CANCEL, text="Cancel only unpaid orders.")
    rule = Rule.objects.get()
    assert (rule.text, rule.agent, rule.status) == ("Cancel only unpaid orders.", "writer", "active")
    page = pages.read("/agents/writer")
    assert (f"Rule {rule.pk}, active" in page, "Make a rule" in page) == (True, False)
    assert "Called cancel when it should not have" in pages.read(f"/rules/{rule.pk}")
    assert api.send("POST", f"{FAILURES}/rule", CANCEL).status_code == 409
    api.post(f"/inbox/decisions/{Decision.objects.get().pk}/undo")
    again = api.post(f"{FAILURES}/rule", **CANCEL)
    assert again["text"].startswith("Call cancel only after")
    assert rows(api, "rule_id")[0] == (again["id"],)


def test_a_rows_pattern_counts_each_task_once_and_gains_later_ones(api, cancelling, report, group):
    for key, score in ((1, 0), (1, 0), (2, 0), (3, 1)):
        cancelling(key, score)
    report(
        task_key="4",
        score=0,
        expected_calls=[],
        messages=using(("cancel", {}, "ok"), ("mail", {}, "Error: 503")),
    )
    text = "Cancel only unpaid orders. Refund the others."
    pattern = api.post(f"{FAILURES}/pattern", **CANCEL, text=text)
    assert (pattern["text"], pattern["status"], sorted(pattern["task_keys"])) == (
        text,
        "gathering",
        ["1", "2"],
    )
    assert api.send("POST", f"/patterns/{pattern['id']}/approve").status_code == 409
    assert api.send("POST", f"{FAILURES}/pattern", CANCEL).status_code == 409
    cancelling(5)
    services.gather_later_runs()
    services.gather_later_runs()
    [grown] = group()
    assert (grown["text"], grown["status"], grown["data_points"]) == (text, "ready", 3)
    rule = api.post(f"/patterns/{pattern['id']}/approve")
    assert rule["text"] == text
    assert [row for row in rows(api, "kind", "rank", "rule_id") if row[1]] == [
        ("unexpected_call", 1, rule["id"]),
        ("tool_error", 2, None),
    ]


def test_a_reviewers_pattern_becomes_a_rule_only_at_three_tasks(api, report, group):
    for count in (1, 2, 3):
        run = report(task_key=str(count), score=0)
        api.post(f"/runs/{run['id']}/corrections", note="Name the customer in the greeting.")
        [pattern] = group()
        answer = api.send("POST", f"{FAILURES}/rule", {"kind": "pattern", "subject": pattern["id"]})
        assert answer.status_code == (201 if count == 3 else 409)
    assert group()[0]["status"] == "approved"


def test_an_errors_draft_quotes_it_without_particulars_and_its_pattern_is_no_second_row(
    api, cancelling, group
):
    for key in (17, 18, 19):
        cancelling(key, result=f"Error: order A{key} is not paid")
    assert [pattern["status"] for pattern in group()] == ["ready"]
    [cause] = selectors.breakdown("writer").causes
    assert (cause.detail, cause.also) == ("“order … is not paid” in 3 runs", [])
    assert cause.draft.endswith("to avoid the error “order … is not paid” from cancel.")


def test_a_row_has_a_trend_once_its_runs_span_days(api, report, cancelling):
    for key in range(8):
        cancelling(key)
    assert rows(api, "trend")[0] == (None,)
    with clock.at(clock.now() - timedelta(days=9)):
        for _ in range(8):
            report(score=1)
    assert rows(api, "trend")[0] == ("rising",)


def test_tau_bench(samples, db):
    call_command("import", "runs", str(samples / "runs/tau-bench-airline.json"), agent="airline")
    found = selectors.breakdown("airline")
    assert [(cause.kind, cause.tool, cause.failed) for cause in found.causes[:5]] == [
        ("unexpected_call", "cancel_reservation", 22),
        ("missing_call", "update_reservation_flights", 18),
        ("wrong_arguments", "book_reservation", 18),
        ("wrong_arguments", "update_reservation_flights", 17),
        ("missing_call", "cancel_reservation", 16),
    ]
    assert (found.by_kind["missing_call"], found.never_tried, found.unexplained) == (53, 42, 3)
    assert selectors.cause("airline", "called", "cancel_reservation").runs == 46
