"""Daily caps, cooldowns and duplicate windows, and the log of actions."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents_app.executor.loop import execute
from agents_app.tools.limits import labels
from tests.support.clients import Pages
from tests.support.servers import HANG_UP, Response, calling
from tests.support.threads import together
from thrice.core import clock

POST = {"type": "object", "properties": {name: {"type": "string"} for name in ("channel", "topic")}}
NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)
SENT = '{"id": "p1"}'


def after(**span):
    return clock.at(NOON + timedelta(**span))


@pytest.fixture(autouse=True)
def _at_noon():
    with after():
        yield


@pytest.fixture
def limit(add_tool, model):
    """The model makes the call that its task spells out, and answers with what it was told."""

    def obey(request):
        if request.body["messages"][-1]["role"] == "tool":
            return request.last
        name, arguments = json.loads(request.last)
        return calling(name, **arguments)

    model.default = obey
    fields = {"mutating": True, "parameters": POST, "target_field": "channel", "topic_field": "topic"}
    return lambda **limits: add_tool(**(fields | limits))


def task(channel="blog", topic="Caching"):
    return json.dumps(["publish", {"channel": channel, "topic": topic}])


@pytest.fixture
def post(run_task):
    return lambda *about: run_task(task(*about))["output"]


@pytest.fixture
def states(api):
    return lambda: [action["status"] for action in api.items("/actions")][::-1]


def test_the_cap_holds_until_midnight_in_the_tools_zone(api, limit, post, tool_server):
    limit(daily_cap=2, time_zone="Asia/Tokyo")
    assert [post(), post()] == [SENT, SENT]
    assert post() == (
        "Error: The call was not made. publish has reached its daily cap of 2. This call is allowed again "
        "from 2026-03-11 00:00 Asia/Tokyo, in about 3 hours. Do not repeat it before then."
    )
    [today] = api.items("/actions/today")
    assert (today["used"], today["left"], today["refused"]) == (2, 0, 1)
    with after(hours=3, seconds=-1):
        assert "daily cap" in post()
    with after(hours=3):
        assert post() == SENT
    assert len(tool_server.requests) == 3


def test_a_day_with_a_clock_change_is_one_day(limit, post):
    limit(daily_cap=1, time_zone="Europe/Berlin")
    start = datetime(2026, 10, 24, 22, tzinfo=UTC)
    told = []
    for hours in (0, 24.5, 25):
        with clock.at(start + timedelta(hours=hours)):
            told.append(post() == SENT)
    assert told == [True, False, True]


def test_a_target_rests_however_it_is_spelled(limit, post):
    limit(cooldown_hours=6)
    assert post("#General") == SENT
    with after(hours=5):
        told = post(" general ")
        assert "rests for 6 hours" in told
        assert "18:00 UTC" in told
        assert "choose another channel" in told
        assert post("random") == SENT
    with after(hours=6):
        assert post("general") == SENT


def test_a_topic_is_not_repeated_within_its_window(api, limit, post):
    api.patch("/agents/writer", shares_between_tasks=True)
    limit(duplicate_hours=168)
    assert post("blog", "Tips for caching") == SENT
    assert "in the last 7 days: “Tips for caching”" in post("forum", "Caching tip!")
    assert "Give a topic" in post("blog", " ")
    api.patch("/tools/publish", duplicates_by_target=True)
    assert post("forum", "Caching tips") == SENT
    assert "already used" in post("blog", "Caching tips")
    with after(days=7):
        assert post("blog", "Caching tips") == SENT


def test_a_new_limit_knows_what_was_done_before_it(api, limit, post):
    limit(target_field="", topic_field="")
    post()
    api.patch("/tools/publish", target_field="channel", cooldown_hours=1)
    assert "“blog” rests" in post()


def test_a_replay_is_neither_counted_nor_refused(api, limit, run_task, carry_on, states):
    limit(daily_cap=1, cooldown_hours=1, duplicate_hours=1)
    run = run_task(task())
    assert carry_on(api.post(f"/runs/{run['id']}/rerun"))["output"] == SENT
    assert states() == ["done"]


def test_retries_share_one_slot(limit, post, tool_server, states):
    limit(daily_cap=1, cooldown_hours=1, duplicate_hours=1, honours_keys=True)
    tool_server.will(Response("busy", 429), HANG_UP, Response("down", 503))
    assert post() == SENT
    assert states() == ["done"]


def test_a_call_keeps_its_slot_while_it_waits_to_retry(limit, post, tool_server, monkeypatch, states):
    limit(daily_cap=1)
    meanwhile = []
    monkeypatch.setattr("thrice.llm.calls.backoff", lambda _: meanwhile.append(post("forum")) or 0)
    tool_server.will(Response("busy", 429))
    assert post() == SENT
    assert "daily cap" in meanwhile[0]
    assert states() == ["done", "refused"]


@pytest.mark.parametrize("answers", [[Response("Too long.", 422)], [Response("busy", 429)] * 4])
def test_a_failed_call_frees_its_slot(api, limit, post, tool_server, states, answers):
    limit(daily_cap=1, cooldown_hours=1, duplicate_hours=1)
    tool_server.will(*answers)
    post()
    assert post() == SENT
    assert states() == ["failed", "done"]
    assert answers[0].body in api.items("/actions?status=failed")[0]["detail"]


def test_a_failed_call_that_is_resumed_is_judged_anew(api, limit, post, run_task, carry_on, tool_server):
    limit(daily_cap=1)
    tool_server.will(*[Response("busy", 429)] * 4)
    run = run_task(task())
    post()
    assert "daily cap" in carry_on(api.post(f"/runs/{run['id']}/resume"))["output"]


@pytest.mark.parametrize("happened", [True, False])
def test_an_unknown_outcome_keeps_its_slot(
    api, limit, post, run_task, carry_on, hold_of, tool_server, states, happened
):
    limit(daily_cap=1)
    tool_server.will(HANG_UP)
    run = run_task(task())
    assert "daily cap" in post("forum")
    assert states() == ["unconfirmed", "refused"]
    api.post(f"/holds/{hold_of(run)['id']}/settle", happened=happened)
    assert "Error" not in carry_on(run)["output"]
    assert states() == ["done", "refused"]


def test_limits_apply_before_and_after_an_approval(api, limit, post, run_task, carry_on, hold_of):
    limit(daily_cap=1, needs_approval=True)
    runs = [run_task(task()), run_task(task())]
    for run in runs:
        api.post(f"/holds/{hold_of(run)['id']}/approve")
    assert ["daily cap" in carry_on(run)["output"] for run in runs] == [False, True]
    assert "daily cap" in post()


@pytest.mark.parametrize(
    ("limits", "allowed"), [({"daily_cap": 3}, 3), ({"cooldown_hours": 1}, 2), ({"duplicate_hours": 1}, 1)]
)
def test_workers_at_once_cannot_pass_a_limit(transactional_db, api, limit, tool_server, limits, allowed):
    def work(run):
        with after():
            execute(run["id"])

    limit(**limits)
    together(work, [(api.post("/runs", agent="writer", task=task(f"c{n % 2}")),) for n in range(10)])
    assert len(tool_server.requests) == allowed
    assert len(api.items("/actions?status=refused")) == 10 - allowed


def test_a_cooldown_must_be_a_finite_number(api, limit):
    limit(cooldown_hours=1)
    refusal = api.refused("PATCH", "/tools/publish", cooldown_hours="nan")
    assert refusal == (422, "cooldown_hours: Input should be a finite number")


def test_the_model_can_ask_for_free_targets_best_first(api, limit, run_task):
    def ask():
        return json.loads(run_task(json.dumps(["free_targets", {}]))["output"])[0]

    api.patch("/agents/writer", shares_between_tasks=True)
    limit(daily_cap=2, cooldown_hours=6, duplicate_hours=5, targets=["New", "Viral", "Steady", "Busy"])
    history = {"Viral": [9000, 1, 2, 3], "Steady": [30, 40, 50], "Busy": [99, 98, 97]}
    for day, (channel, value) in enumerate((c, v) for c, values in history.items() for v in values):
        with after(days=day - 20):
            api.post(f"/runs/{run_task(task(channel))['id']}/outcomes", metric="likes", value=value)
    run_task(task("Busy"))
    said = ask()
    assert [free["channel"] for free in said["free_best_first"]] == ["Steady", "Viral", "New"]
    assert said["resting"] == ["Busy until 2026-03-10 18:00 UTC"]
    assert (said["calls_left_today"], said["topics_already_covered"]) == (1, ["Caching"])
    api.put("/metrics/likes", lower_is_better=True)
    assert [each["name"] for each in api.items("/tools/publish/targets")] == [
        "Viral",
        "Steady",
        "New",
        "Busy",
    ]
    run_task(task("New", "Queues"))
    assert ask()["free_best_first"] == []


@pytest.mark.parametrize("sharing", [[], ["writer"], ["other"], ["writer", "other"]])
def test_limits_name_another_tasks_target_and_topic_only_if_both_agents_share(api, limit, run_task, sharing):
    limit(cooldown_hours=6, duplicate_hours=5)
    api.post("/agents", slug="other", provider="loopback", tools=["publish"])
    for slug in sharing:
        api.patch(f"/agents/{slug}", shares_between_tasks=True)
    run_task(task("ottilie@example.com", "Refund late damaged parcel Brandvold"), agent="other")
    refused = run_task(task("joe@example.com", "Refund late damaged parcel"))["output"]
    free = run_task(json.dumps(["free_targets", {}]))["output"]
    assert "already used" in refused
    told = ["Brandvold" in refused, "Brandvold" in free, "ottilie" in free, "private_topics" not in free]
    assert told == [len(sharing) == 2] * 4


def test_tagged_outcomes_rank_targets_that_were_never_used_here(api, limit, report):
    limit(targets=["a", "Big Forum"])
    for channel, value in (("a", 1), ("Big Forum", 5)):
        api.post(f"/runs/{report()['id']}/outcomes", metric="likes", value=value, tags={"channel": channel})
    assert [each["median"] for each in api.items("/tools/publish/targets")] == [5, 1]


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"daily_cap": 0}, "daily_cap"),
        ({"cooldown_hours": -1}, "cooldown_hours"),
        ({"time_zone": "../Mars"}, "Europe/Berlin"),
        ({"target_field": "chanel"}, "It has"),
        ({"topic_field": None, "duplicate_hours": 1}, "topic_field: Name the argument"),
        ({"targets": [""]}, "targets"),
        ({"mutating": False}, "only to a mutating tool"),
    ],
)
def test_limits_that_cannot_work_are_refused(api, limit, change, says):
    limit()
    status, detail = api.refused("PATCH", "/tools/publish", **change)
    assert status == 422
    assert says in detail


def test_the_form_sets_limits_and_the_page_shows_the_log(api, pages, limit, post):
    tool = limit()
    same = {name: tool[name] for name in ("url", "secret_header", "approval_hours", "timeout_seconds")}
    limits = {"daily_cap": 1, "target_field": "channel", "topic_field": "topic", "targets": "blog\r\n\r\nx"}
    pages.submit("/tools/publish/edit", mutating="on", keyed_by="all", **same, **limits)
    assert api.get("/tools/publish")["targets"] == ["blog", "x"]
    post("blog", "<b>Caching</b>")
    post("x", "Queues")
    viewer = Pages("viewer")
    shown = viewer.read("/actions?tool=publish")
    assert all(text in shown for text in ("&lt;b&gt;Caching", "Cap reached", "1 refused", "Targets"))
    assert "Caching" not in viewer.read("/actions?status=refused")
    assert "Queues" not in viewer.read("/actions?q=caching")


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("The café's new menus", "new menu: CAFE", True),
        ("Caches and queries", "query cache", True),
        ("How we cut our build times", "How we really cut build times", True),
        ("ＲＵＳＴ入門", "rust入門", True),
        ("🚀", "🚀", True),
        ("C++ tips", "C# tips", False),
        ("Python 3.12", "Python 12.3", False),
        ("Vitamin A", "Vitamin", False),
        ("Product tips", "Productivity tips", False),
        ("From MySQL to Postgres", "From Postgres to MySQL", False),
        ("Why you should deploy late Friday", "Why you shouldn't deploy late Friday", False),
        ("How we cut build times", "How we cut build times 2", False),
        ("Our long weekly sales report: Berlin office", "Our long weekly sales report: Paris office", False),
    ],
)
def test_near_duplicates(one, other, same):
    assert labels.same_topic(labels.topic(one), labels.topic(other)) == same


@given(st.text(), st.text())
def test_sameness_is_reflexive_and_symmetric(one, other):
    a, b = labels.topic(one), labels.topic(other)
    assert labels.same_topic(a, a) == bool(a)
    assert labels.same_topic(a, b) == labels.same_topic(b, a)
