from datetime import timedelta

from django.utils.html import strip_tags

from rules_app.models import Rule, RuleVersion
from runs_app.models import Run
from thrice.core import clock

CHECK = {"kind": "forbid_regex", "value": r"#\w+"}


def ago(days):
    return clock.now() - timedelta(days=days)


def counts(found):
    return [(found[period]["kept"], found[period]["runs"]) for period in ("before", "after")]


def test_runs_count_by_their_own_times_and_only_while_the_rule_was_active(api, pages, report):
    rule = api.post("/rules", text="Never use hashtags.", check=CHECK, agent="writer")
    url = f"/rules/{rule['id']}"
    api.post(f"{url}/retire"), api.post(f"{url}/restore")
    for number, days in ((1, 10), (2, 6), (3, 4)):
        RuleVersion.objects.filter(number=number).update(created_at=ago(days))
    for days, output in ((20, "#a"), (15, "#b"), (12, "Plain."), (8, "Plain."), (5, "#retired"), (2, "#c")):
        report(output=output, started_at=ago(days).isoformat())
    report(agent="other", output="#other")
    Run.objects.filter(pk=report(output="#undated")["id"]).update(source="imported", undated=True)
    found = api.get(f"{url}/before-and-after")
    assert (counts(found), found["undated"]) == ([(1, 3), (1, 2)], 1)
    assert f"{url}/before-and-after" in pages.read(url)
    said = " ".join(strip_tags(pages.read(f"{url}/before-and-after")).split())
    assert "Observed, not proved" in said
    assert "Before, 33% kept the check (1 of 3 runs). Since, 50% kept the check (1 of 2 runs)." in said


def test_a_rule_from_a_file_has_been_active_since_its_date(api, report):
    rule = api.post("/rules", text="Never use hashtags.", check=CHECK)
    Rule.objects.update(date=ago(10).date())
    for days, output in ((12, "#a"), (8, "Plain.")):
        report(output=output, started_at=ago(days).isoformat())
    assert counts(api.get(f"/rules/{rule['id']}/before-and-after")) == [(0, 1), (1, 1)]


def test_a_run_with_no_time_that_was_imported_earlier_is_from_before(api, report):
    Run.objects.filter(pk=report(output="#undated")["id"]).update(source="imported", undated=True)
    found = api.get(f"/rules/{api.post('/rules', text='No hashtags.', check=CHECK)['id']}/before-and-after")
    assert (counts(found), found["undated"]) == ([(0, 1), (0, 0)], 0)


def test_only_the_latest_runs_of_a_period_are_read(api, report, monkeypatch):
    monkeypatch.setattr("rules_app.rollouts.observed.MOST_READ", 2)
    for days, output in ((1, "Plain."), (3, "#old"), (2, "Plain.")):
        report(output=output, started_at=ago(days).isoformat())
    found = api.get(f"/rules/{api.post('/rules', text='No hashtags.', check=CHECK)['id']}/before-and-after")
    assert (counts(found), found["before"]["cut"]) == ([(2, 2), (0, 0)], True)


def test_it_says_why_there_is_nothing_to_compare(api, rule):
    draft = api.post("/rules", text="No hashtags.", check=CHECK, status="draft")
    for each, why in (
        (rule, "in a rollout"),
        (draft, "never been active"),
        (api.post("/rules", text="Hi."), "no check"),
    ):
        status, message = api.refused("GET", f"/rules/{each['id']}/before-and-after")
        assert (status, why in message) == (409, True)
