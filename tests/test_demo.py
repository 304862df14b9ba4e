from collections import deque
from datetime import timedelta
from html.parser import HTMLParser
from urllib.parse import urljoin, urlsplit

from django.urls import resolve

from agents_app.models import Agent
from rules_app.models import Rule
from runs_app.models import Run
from tests.support.workers import drain
from thrice.core import clock
from thrice.core.models import AuditEntry
from thrice.demo.workspace import create_demo


class Document(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.links, self.forms, self._fields = [], [], {}
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "a":
            self.links.append(attributes["href"])
        elif tag == "form":
            self._fields = {}
            if attributes.get("method") == "post":
                self.forms.append(self._fields)
        elif tag == "input":
            self._fields[attributes.get("name")] = attributes.get("value")

    def handle_endtag(self, tag):
        if tag == "form":
            self._fields = {}


def crawl(pages, each=3):
    """Follows links from the overview, to a few pages of each kind."""
    waiting, visits = deque(["/"]), {}
    while waiting:
        address = waiting.popleft()
        parts = urlsplit(address)
        seen = visits.setdefault((resolve(parts.path).url_name, parts.query.partition("=")[0]), set())
        if address in seen or len(seen) == each:
            continue
        seen.add(address)
        response = pages.client.get(address, follow=True)
        assert response.status_code == 200, address
        document = Document(response.getvalue().decode())
        waiting += [urljoin(address, link) for link in document.links if link[0] in "/?"]
        yield address, document


def test_the_demo_is_worth_exploring_and_is_created_once(demo_workspace, api, pages):
    agents = api.items("/agents")
    assert {agent["slug"] for agent in agents} >= {"content-editor", "content-writer", "support-agent"}
    assert all(agent["playbooks"] for agent in agents if agent["slug"].startswith(("content", "support")))

    runs = api.items("/runs?limit=500")
    assert clock.now() - Run.objects.earliest("created_at").created_at > timedelta(weeks=3)
    assert {run["status"] for run in runs} - {"unscored"} == {"succeeded", "failed"}
    assert all(run["scripted"] for run in runs)
    assert any(run["receipt"]["rules"] for run in runs)
    assert api.get("/stats")["reflections"] > 0
    assert api.items("/runs?unreviewed=true")

    undecided = [
        pattern for pattern in api.items("/patterns") if pattern["status"] not in ("approved", "rejected")
    ]
    assert {pattern["data_points"] for pattern in undecided} >= {1, 2, 3}
    delivered = {rule["id"] for run in runs for rule in run["receipt"]["rules"]}
    active = Rule.objects.filter(status="active")
    assert active.filter(pk__in=delivered).count() >= 3
    assert active.exclude(pk__in=delivered).filter(date__lt=clock.today() - timedelta(days=90)).exists()

    assert "Connect a model" in pages.read("/")
    for path in ("/runs", f"/runs/{runs[0]['id']}", "/reflections"):
        assert "scripted" in pages.read(path).lower(), path

    assert len(api.items("/inbox?kind=gate")) == 1
    checklist = pages.read("/heartbeat/agents/content-editor")
    assert ("Paused" in checklist, "All well" in checklist) == (True, True)
    assert "of 3 today" in pages.read("/actions")

    changes = AuditEntry.objects.count()
    create_demo(print)
    assert AuditEntry.objects.count() == changes

    assert api.get("/schedules/daily-post")["paused"]
    api.post("/schedules/daily-post/run")
    drain()
    posts = api.items("/pipeline-runs?pipeline=daily-post")
    assert [run["status"] for run in posts] == ["succeeded"] * 3
    assert len({run["stages"][1]["output"] for run in posts}) == 3
    published = api.get("/documents/published-posts")["body"]
    assert [published.count(run["stages"][2]["output"]) for run in posts] == [1, 1, 1]
    assert "#innovation" not in published


def test_the_demos_outside_agent_has_a_rising_cause_and_a_rule_that_helped(demo_workspace, api):
    causes = {row["tool"]: row for row in api.items("/agents/support-chat/failures") if row["rank"]}
    rising, ruled = causes["cancel_subscription"], causes["refund_invoice"]
    assert (rising["rank"], rising["trend"], ruled["trend"]) == (1, "rising", "falling")
    assert api.items("/inbox?view=failures")[0]["title"] == rising["label"]
    latest = api.items("/runs?agent=support-chat&tool=cancel_subscription")[0]
    assert [rule["id"] for rule in latest["receipt"]["rules"]] == [ruled["rule_id"]]
    assert (latest["metadata"], latest["cost"] > 0) == ({"release": "2.4"}, True)
    assert len(api.items(f"/runs?session={latest['session']}&user={latest['user']}")) == 3
    assert api.items("/inbox?kind=feedback&agent=support-chat")


def test_every_link_in_the_demo_works_and_every_form_has_a_key_of_its_own(demo_workspace, api, pages):
    keys, kinds = [], set()
    for address, document in crawl(pages):
        kinds.add(resolve(urlsplit(address).path).url_name)
        for form in document.forms:
            assert form.get("csrfmiddlewaretoken"), address
            assert form.get("form_key"), address
            keys.append(form["form_key"])
    assert kinds >= {
        "run",
        "pipeline-run",
        "pipeline-edit",
        "rule",
        "rule-edit",
        "pattern",
        "playbook-edit",
        "agent-edit",
        "tokens",
        "account",
    }
    assert len(keys) == len(set(keys)) > 20


def test_with_a_key_the_demo_says_where_to_choose_a_real_model(db, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    said = []
    create_demo(said.append)
    assert {agent.provider.kind for agent in Agent.objects.all()} == {"scripted"}
    assert "OPENAI_API_KEY is set" in said[-1]
    assert "/models/new?preset=openai" in said[-1]


def test_the_demo_leaves_a_workspace_that_uses_its_names_alone(api, provider):
    api.post("/agents", slug="support-agent", provider=provider["name"])
    said = []
    create_demo(said.append)
    assert "already has support-agent" in said[0]
    assert not Run.objects.exists()


def test_the_support_agent_has_a_condition_that_catches_failures_and_disturbs_a_success(demo_workspace, api):
    [rule] = [rule for rule in api.items("/rules?agent=support-chat") if "set_seats" in rule["text"]]
    outcomes = api.post("/checks/back-test", check=rule["check"], agent="support-chat")["outcomes"]
    assert [outcomes[each]["flagged"] for each in ("failed", "succeeded")] == [4, 1]
    assert not rule["enforce"]
