"""A scheduled pipeline runs for three weeks on a controlled clock, and is judged by what reached the site.

The model and the site are HTTP servers on loopback. No message is ever delivered to a worker, and a crash
is an exception that nothing catches, after which only the database is left.
"""

import random
import re
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.db.models.functions import Now

from agents_app.executor import sweeper
from agents_app.models import UNDER_WAY, Execution, PipelineRun
from agents_app.pipelines import runner
from agents_app.schedules import firings
from agents_app.tools import dispatch
from rules_app.patterns.analysis import proposals
from rules_app.patterns.curator import Curator
from tests.support.servers import Server, calling
from tests.support.workers import drain
from thrice.core import clock

BERLIN = ZoneInfo("Europe/Berlin")
# Summer time ends on 25 October, which has 02:30 twice.
DAYS = [date(2026, 10, 12) + timedelta(days=number) for number in range(21)]
SLOTS = [datetime.combine(day, time(hour, 30), BERLIN).astimezone(UTC) for day in DAYS for hour in (2, 14)]
CHANNELS = ("blog", "forum")
# Two runs a day each want two posts.
CAP = 3
HASHTAG_NOTES = ["Never use hashtags in a post.", "Do not use hashtags in a post.", "Never use hashtags."]


def at(day, hour, minute=30):
    return datetime(2026, 10, day, hour, minute, tzinfo=BERLIN).astimezone(UTC)


DOWN = [(at(15, 1), at(15, 9)), (at(21, 0), at(21, 18))]
# Once, at the first moment, the machine's clock is set back to the second.
SET_BACK = (at(28, 15), at(28, 13))
# A process dies just after this call has returned.
CRASHES = {
    at(13, 2): (dispatch, "send"),
    at(17, 14): (runner, "start_stage"),
    at(19, 2): (firings, "start"),
    at(25, 2): (dispatch, "send"),
}
SITE_LAGS, TOPIC_REPEATS, REJECTED = at(16, 2), at(23, 2), at(20, 14)


class Crash(BaseException):
    pass


class World:
    """The site, and what the model says. Neither knows anything of Thrice but the requests that it gets."""

    def __init__(self):
        self.now, self.posts, self.answers = None, [], {}
        self.topics = 0
        self.lagging = self.forgetful = False

    def site(self, request):
        if request.path == "/find":
            lagging, self.lagging = self.lagging, False
            return {"found": False} if lagging else self.posts[request.body["id"]]
        key = request.headers["Idempotency-Key"]
        if key not in self.answers:
            self.answers[key] = {"id": len(self.posts)}
            self.posts.append(request.body | {"day": str(self.now.astimezone(BERLIN).date())})
        return self.answers[key]

    def model(self, request):
        messages = request.body["messages"]
        task = next(message["content"] for message in messages if message["role"] == "user")
        earlier = dict(re.findall(r"## (\w+)\n```\n(.*)\n```", task))
        if task.startswith("Choose"):
            self.topics += not self.forgetful
            topic, self.forgetful = f"release {self.topics - self.forgetful}", False
            return topic
        if task.startswith("Draft"):
            habits = {" 🚀": "Leave out emoji.", " #ai": HASHTAG_NOTES[0]}
            kept = [habit for habit, rule in habits.items() if rule not in request.system]
            return f"Here is {earlier['choose']}.{''.join(kept)}"
        tried = sum(message["role"] == "tool" for message in messages)
        if tried == len(CHANNELS):
            return "Published."
        return calling("publish", channel=CHANNELS[tried], topic=earlier["choose"], text=earlier["draft"])


class Team:
    """What people do each time that they look."""

    def __init__(self, api, world):
        self.api, self.world = api, world
        self.notes, self.resumed = list(HASHTAG_NOTES), []
        self.rules, self.noise = {}, random.Random(7)

    def look(self):
        gates, failed = self.api.items("/inbox?kind=gate"), self.api.items("/pipeline-runs?status=failed")
        for gate in gates:
            self.api.post(f"/inbox/items/{gate['key']}/decide", **self.decision(gate["title"].split(": ")[1]))
        for run in failed:
            repeated = "has no value" in run["reason"]
            self.resumed.append(next(stage["state"] for stage in run["stages"] if stage["state"] != "done"))
            assert len(self.resumed) < 10, run["reason"]
            self.api.post(f"/pipeline-runs/{run['id']}/resume", stage="choose" if repeated else None)

    def decision(self, draft):
        if self.world.now == REJECTED and "🚀" in draft:
            return {"action": "reject", "note": "Leave out emoji.", "make_rule": True}
        if "#ai" in draft and self.notes and self.world.now > at(14, 0):
            return {"action": "approve", "output": draft.replace(" #ai", ""), "note": self.notes.pop()}
        return {"action": "approve"}

    def end_the_day(self):
        for run in self.api.items("/pipeline-runs?status=succeeded&limit=2"):
            early = run["task"].endswith("02:30.")
            self.api.post(
                f"/runs/{run['stages'][2]['run_id']}/outcomes",
                metric="clicks",
                value=self.noise.gauss(20 if early else 60, 5),
                tags=["night" if early else "afternoon"],
            )
        Curator().catch_up()
        proposals.catch_up()
        for pattern in self.api.items("/patterns?status=ready"):
            name, text = ("hashtags", HASHTAG_NOTES[0]) if "hashtag" in pattern["text"] else ("clicks", None)
            if name not in self.rules:
                self.rules[name] = self.api.post(f"/patterns/{pattern['id']}/approve", text=text)


def set_up(api, site):
    words = {name: {"type": "string"} for name in ("channel", "topic", "text")}
    api.post(
        "/tools",
        name="publish",
        description="Publishes a post.",
        parameters={"properties": words},
        url=f"{site.url}/publish",
        mutating=True,
        honours_keys=True,
        key_fields=["channel", "topic"],
        daily_cap=CAP,
        time_zone="Europe/Berlin",
        target_field="channel",
        topic_field="topic",
        duplicate_hours=24 * 30,
        duplicates_by_target=True,
    )
    number = {"properties": {"id": {"type": "integer"}}}
    api.post(
        "/tools",
        name="find",
        mutating=False,
        description="Finds a post.",
        parameters=number,
        url=f"{site.url}/find",
    )
    api.patch("/agents/writer", tools=["publish"], max_attempts=1)
    api.put("/review-model", model="none")
    check = {"verify_with": "find", "verify_arguments": {"id": "{publish.id}"}, "verify_contains": "{choose}"}
    stages = [
        {"name": "choose", "agent": "writer", "instructions": "Choose a topic."},
        {"name": "draft", "agent": "writer", "instructions": "Draft the post.", "gate": True},
        {"name": "publish", "agent": "writer", "instructions": "Publish it on each channel.", **check},
    ]
    api.post("/pipelines", slug="posts", stages=stages)
    api.post(
        "/schedules",
        slug="posts",
        pipeline="posts",
        task="The post for {date} at {time}.",
        cron="30 2,14 * * *",
        time_zone="Europe/Berlin",
        if_missed="all",
        if_overlapping="wait",
    )


def moments():
    """What the clock says each time that beat ticks: every hour, except while Thrice is down."""
    now, set_back = at(12, 0), False
    while now.astimezone(BERLIN).date() <= DAYS[-1]:
        if not any(start <= now < end for start, end in DOWN):
            yield now
        if now == SET_BACK[0] and not set_back:
            now, set_back = SET_BACK[1], True
        else:
            now += timedelta(hours=1)


@contextmanager
def crashing_after(module, name):
    real = getattr(module, name)

    def dying(*arguments, **options):
        real(*arguments, **options)
        raise Crash

    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(module, name, dying)
        with pytest.raises(Crash):
            yield
    Execution.objects.filter(lease_until__isnull=False).update(lease_until=Now() - timedelta(seconds=1))
    sweeper.sweep()


def work(team):
    firings.tick()
    while PipelineRun.objects.filter(status__in=UNDER_WAY).exists():
        assert drain(), "A run is under way, and nothing moves it on."
        team.look()
        firings.tick()


def test_three_weeks_of_a_scheduled_pipeline(api, agent, model):
    world = World()
    team, model.default = Team(api, world), world.model
    with Server(world.site) as site:
        with clock.at(at(12, 0, 0)):
            set_up(api, site)
        for now in moments():
            world.now, world.lagging, world.forgetful = now, now == SITE_LAGS, now == TOPIC_REPEATS
            with clock.at(now):
                if now in CRASHES:
                    with crashing_after(*CRASHES[now]):
                        work(team)
                work(team)
                if now.astimezone(BERLIN).hour == 23:
                    team.end_the_day()

    # Every slot fired once, and its run came to a good end.
    firings = api.items("/schedules/posts/firings?limit=500")[::-1]
    runs = api.items("/pipeline-runs?limit=500")[::-1]
    assert [datetime.fromisoformat(one["slot"]) for one in firings] == SLOTS
    assert [one["pipeline_run_id"] for one in firings] == [run["id"] for run in runs]
    assert sum("late" in one["reason"] for one in firings) == 3
    assert len({run["task_key"] for run in runs}) == len(SLOTS)
    assert {run["status"] for run in runs} == {"succeeded"}
    assert team.resumed == ["unconfirmed", "rejected", "unconfirmed"]

    # No post was doubled, though two were sent again after a crash and one topic was chosen twice.
    assert set(Counter((post["channel"], post["topic"]) for post in world.posts).values()) == {1}
    assert {post["topic"] for post in world.posts} == {run["stages"][0]["output"] for run in runs}
    assert sum(request.path == "/publish" for request in site.requests) == len(world.posts) + 2

    # The cap held, and was what stopped one post every day.
    assert Counter(post["day"] for post in world.posts) == {str(day): CAP for day in DAYS}
    refusals = Counter(action["limit"] for action in api.items("/actions?status=refused&limit=500"))
    assert refusals == {"cap": len(DAYS), "duplicate": len(CHANNELS)}

    # What was learned from three edits, from a rejection and from outcomes reached the last run.
    [emoji] = api.items("/rules?q=emoji")
    learned = {emoji["id"], team.rules["hashtags"]["id"], team.rules["clicks"]["id"]}
    assert re.search("afternoon|night", team.rules["clicks"]["text"])
    first, last = (api.get(f"/runs/{run['stages'][1]['run_id']}") for run in (runs[0], runs[-1]))
    assert first["receipt"]["rules"] == []
    assert {rule["id"] for rule in last["receipt"]["rules"]} == learned
    assert world.posts[0]["text"] == "Here is release 1. 🚀 #ai"
    assert world.posts[-1]["text"] == f"Here is release {len(SLOTS)}."
