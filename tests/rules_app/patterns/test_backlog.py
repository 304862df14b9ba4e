"""Long queues and large patterns, of which a page reads only a part."""

import re

from rules_app.inbox.selectors import Queue
from rules_app.models import Evidence, Pattern
from rules_app.patterns import evidence, evidence_pages
from runs_app.models import Run
from tests.rules_app.conftest import LESSON, days_on


def test_pages_stop_counting_a_long_backlog_but_metrics_do_not(pages):
    Run.objects.bulk_create(Run(agent="a", task="Refund it.", status="failed") for _ in range(1001))
    assert '<span class="count">999+</span>' in pages.read("/inbox")
    assert "<b>999+</b>Failures to look into" in pages.read("/")
    assert 'Failures and lessons <span class="count">99+</span>' in pages.read("/inbox?q=refund")
    assert sum(Queue().counts().values()) == 1001


def test_a_kept_count_of_recent_failures_falls_as_they_age(api, ready, group):
    def explains():
        return api.items("/inbox?kind=pattern")[0]["explains"]

    with days_on(-29):
        ready()
    ready(keys="de")
    assert (Pattern.objects.get().recent_failures, explains()) == (5, 5)
    with days_on(2):
        assert explains() == 2
        group()
        assert (Pattern.objects.get().recent_failures, explains()) == (2, 2)


def test_a_large_patterns_evidence_is_weighed_in_parts_as_it_is_whole(api, pages, report, group, monkeypatch):
    monkeypatch.setattr(evidence_pages, "PIECES", 3)
    monkeypatch.setattr(evidence_pages, "_OPENING", 2)
    runs = [report(task_key=key, reflections=[LESSON]) for key in "abcdabefgh"]
    for run in runs[0], runs[6]:
        api.post(f"/runs/{run['id']}/verdict", good=True)
    group()
    pattern, last = Pattern.objects.get(), Evidence.objects.latest("pk")
    api.post(f"/patterns/{pattern.pk}/move", evidence=[last.pk], target=pattern.pk, opposes=True)
    whole = {row.evidence.pk: row.why_not for row in evidence.weigh(pattern)}
    assert len(set(whole.values())) == 3

    shown, address = [], pattern.get_absolute_url()
    while address:
        response = pages.client.get(address)
        shown.append({row.evidence.pk: row.why_not for row in response.context["evidence_page"].weighed})
        address = "".join(re.findall(r'href="([^"]+)#evidence">Later', response.text))
    assert [len(part) for part in shown] == [3, 3, 3, 2]
    assert "9 to 10 of 10 pieces of evidence, with 6 data points" in response.text
    assert last.pk in shown[0]
    assert {pk: why_not for part in shown for pk, why_not in part.items()} == whole

    listed = api.items("/patterns")
    assert (listed[0]["task_keys"], listed[0]["task_keys_against"]) == (list("bcdafg"), ["h"])
    monkeypatch.setattr("rules_app.patterns.api._LARGE", 1)
    assert api.items("/patterns") == listed
