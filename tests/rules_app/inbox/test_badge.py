import re
import time
from types import SimpleNamespace

import pytest

from runs_app.models import Run
from thrice.core.models import AuditEntry


@pytest.fixture
def cache_clock(monkeypatch):
    """The cache's time, which stands still until a test moves it."""
    clock = SimpleNamespace(now=time.time(), time=lambda: clock.now)
    for module in "base", "locmem":
        monkeypatch.setattr(f"django.core.cache.backends.{module}.time", clock)
    return clock


def badge(pages, path="/rules"):
    link = re.search(r'<a href="/inbox".*?</a>', pages.client.get(path).text)[0]
    return int("".join(re.findall(r">(\d+)<", link)) or 0)


def test_the_badge_shows_a_persons_work_at_once_and_a_workers_soon(pages, api, report, cache_clock):
    first = report(score=0)
    report(score=1)
    assert badge(pages) == 1
    Run.objects.update(status="failed")
    assert (badge(pages), badge(pages, "/inbox"), badge(pages)) == (1, 2, 2)
    api.post(f"/runs/{first['id']}/verdict", good=False)
    assert badge(pages) == 1
    Run.objects.update(status="succeeded")
    cache_clock.now += 6
    assert badge(pages) == 0


@pytest.mark.parametrize("arriving", [30, 1500])
def test_a_persons_work_shows_at_once_among_many_reports(pages, api, report, cache_clock, arriving):
    def stream():
        AuditEntry.objects.bulk_create(AuditEntry(action="run.reported") for _ in range(arriving))

    failed = report(score=0)
    stream()
    assert badge(pages) == 1
    api.post(f"/runs/{failed['id']}/verdict", good=False)
    stream()
    assert badge(pages) == 0
