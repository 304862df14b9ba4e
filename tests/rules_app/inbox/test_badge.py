import re

from rules_app.inbox import selectors as inbox_selectors
from runs_app.models import Run


def badge(pages, path="/rules"):
    link = re.search(r'<a href="/inbox".*?</a>', pages.client.get(path).text)[0]
    return int("".join(re.findall(r">(\d+)<", link)) or 0)


def test_the_badge_shows_a_persons_work_at_once_and_a_workers_soon(pages, api, report, monkeypatch):
    monkeypatch.setattr(inbox_selectors, "_FRESH_SECONDS", 10**12)
    first = report(score=0)
    report(score=1)
    assert badge(pages) == 1
    Run.objects.update(status="failed")
    assert (badge(pages), badge(pages, "/inbox"), badge(pages)) == (1, 2, 2)
    api.post(f"/runs/{first['id']}/verdict", good=False)
    assert badge(pages) == 1
    Run.objects.update(status="succeeded")
    monkeypatch.setattr(inbox_selectors, "_FRESH_SECONDS", 0.000001)
    assert badge(pages) == 0
