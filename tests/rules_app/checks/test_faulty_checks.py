"""A check that cannot be run gives a result that says so, and leaves the other checks alone."""

from dataclasses import replace

import pytest

from rules_app.checks import kinds
from rules_app.checks.tasks import check_reported_runs
from rules_app.models import CheckResult, Rule, RuleVersion

HUGE = "7" * 400
HALVES = {"kind": "json_schema", "value": {"multipleOf": 0.5}}
MISAIMED = {"kind": "json_schema", "value": {"$ref": "#/required", "required": ["a"]}}


@pytest.mark.parametrize("enforce", [False, True])
@pytest.mark.parametrize("fault", ["huge", "misaimed", "raising"])
def test_every_way_in_gives_each_rule_its_result(api, report, monkeypatch, fault, enforce):
    rule = api.post("/rules", text="Give halves.", check=HALVES, enforce=enforce)
    api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 9})
    said = {"misaimed": "The schema cannot be used", "raising": "could not be run"}.get(fault)
    if fault == "misaimed":
        for model in (Rule, RuleVersion):
            model.objects.filter(text="Give halves.").update(check_spec=MISAIMED)
    elif fault == "raising":
        raising = replace(kinds.KINDS["json_schema"], in_text=lambda *_: 1 / 0)
        monkeypatch.setitem(kinds.KINDS, "json_schema", raising)
    *own, brief = api.post("/agents/writer/check", answer=HUGE)["problems"]
    assert (brief["rule"], [said in each["problem"] for each in own]) == ("Be brief.", [True] * bool(said))
    report(output=HUGE)
    check_reported_runs()
    outcomes = CheckResult.objects.order_by("rule").values_list("outcome", flat=True)
    assert [*outcomes] == ["broken" if said else "obeyed", "broken"]
    assert api.send("POST", "/checks/back-test", {"check": HALVES}).status_code == 200
    assert api.post(f"/rules/{rule['id']}/retire")["status"] == "retired"


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (HUGE, "… is greater than the maximum of 5"),
        (HUGE + ".5", "… is no number"),
        ("1e999", "1e999 is no number"),
        ("[NaN]", "NaN is no number"),
        ("7" * 6000, "value has 6000 digits."),
    ],
    ids=range(5),
)
def test_a_number_of_any_size_breaks_a_maximum_and_is_told_why(api, answer, said):
    api.post("/rules", text="Give a small number.", check={"kind": "json_schema", "value": {"maximum": 5}})
    [problem] = api.post("/agents/writer/check", answer=answer)["problems"]
    assert said in problem["problem"]


def test_a_misaimed_reference_is_refused_with_its_cause(api):
    tool = {"name": "find", "description": "Finds.", "url": "http://127.0.0.1:9/"}
    for path, body in [
        ("/rules", {"text": "Give JSON.", "check": MISAIMED}),
        ("/checks/back-test", {"check": MISAIMED}),
        ("/tools", {**tool, "parameters": MISAIMED["value"]}),
    ]:
        status, detail = api.refused("POST", path, **body)
        assert (status, "'#/required' points at something that is no schema" in detail) == (422, True)
