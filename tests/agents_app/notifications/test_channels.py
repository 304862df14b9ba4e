"""What people's channels are told, and how it reaches them."""

import email
import threading
from datetime import UTC, datetime, timedelta
from email import policy

import pytest
from aiosmtpd.controller import Controller
from django.db.models import Value
from django.utils import timezone

from agents_app.executor.loop import execute
from agents_app.heartbeat import incidents
from agents_app.models import Channel, Hold, Incident, Notification
from agents_app.notifications import news, outbox, selectors, services
from agents_app.notifications.outbox import DELAYS
from runs_app.models import Run
from tests.support.notifications import deliver_all
from tests.support.servers import Response, Server, calling
from tests.support.stack import free_port
from tests.support.threads import together
from thrice.core import clock
from thrice.core.models import Process

START = datetime(2026, 3, 2, 8, tzinfo=UTC)
HOOK = "/services/T01/B02/s3cretT0kenValue"


def at(**later):
    return clock.at(START + timedelta(**later))


def seen(name, kind, seconds_ago=-3600):
    """By default it stays alive for as long as any test takes."""
    moment = timezone.now() - timedelta(seconds=seconds_ago)
    Process.objects.update_or_create(name=name, defaults={"kind": kind, "seen_at": moment})


@pytest.fixture(autouse=True)
def _running(db):
    seen("a:1", "worker")
    seen("a:2", "beat")


@pytest.fixture(autouse=True)
def _database_clock(monkeypatch):
    """The outbox goes by the database's clock, which `at` does not set."""
    monkeypatch.setattr(outbox, "Now", lambda: Value(clock.now()))


def watch(**later):
    with at(**later):
        incidents.review()
        news.spread()
        deliver_all()


@pytest.fixture
def slack(api, monkeypatch):
    with Server("ok") as server:
        monkeypatch.setenv("THRICE_KEY_HOOK", server.url + HOOK)
        api.post("/channels", name="ops", kind="slack", secret_env="THRICE_KEY_HOOK")
        server.texts = lambda: [request.body["text"] for request in server.requests]
        yield server


class Mailbox:
    def __init__(self):
        self.received, self.full = [], set()

    async def handle_DATA(self, server, session, envelope):
        if self.full.intersection(envelope.rcpt_tos):
            return "452 Mailbox full"
        self.received.append(email.message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def mailbox(monkeypatch):
    server = Controller(Mailbox(), hostname="127.0.0.1", port=free_port())
    server.start()
    monkeypatch.setenv("THRICE_KEY_SMTP_URL", f"smtp://127.0.0.1:{server.port}")
    yield server.handler
    server.stop()


def test_an_incident_is_told_once_and_so_is_its_end(api, pages, slack, settings):
    settings.THRICE_URL = "https://thrice.example.com"
    seen("a:2", "beat", 31)
    watch()
    watch(seconds=59)
    assert slack.texts() == []
    for minute, silent in enumerate([31, 31, -3600, 31, 31], 1):
        seen("a:2", "beat", silent)
        watch(minutes=minute)
    [told] = slack.texts()
    assert told.startswith("Beat is not running")
    assert told.endswith("https://thrice.example.com/heartbeat")
    seen("a:2", "beat")
    for minute in (6, 7, 8):
        watch(minutes=minute)
    assert [text.split()[0] for text in slack.texts()] == ["Beat", "Over"]
    assert "Lasted 6" in pages.read("/heartbeat")
    seen("a:2", "beat", 31)
    watch(minutes=9)
    watch(minutes=10)
    assert (len(slack.texts()), [one["closed"] for one in api.items("/incidents")]) == (3, [False, True])


def test_a_restart_tells_nobody(api, slack):
    seen("a:1", "worker", 31)
    watch()
    seen("a:1", "worker")
    watch(seconds=30)
    watch(minutes=5)
    assert (slack.texts(), api.items("/incidents")) == ([], [])


@pytest.mark.django_db(transaction=True)
def test_processes_that_watch_together_send_one_message(slack):
    Process.objects.all().delete()
    for minute in (0, 1, 2):
        together(lambda minute: watch(minutes=minute), [(minute,)] * 4)
    told = "\n".join(slack.texts())
    assert (told.count("No worker is running"), told.count("Beat is not running")) == (1, 1)


def test_a_held_action_is_told_at_once_and_tried_until_it_arrives(
    api, pages, slack, add_tool, model, run_task
):
    api.patch("/channels/ops", quotes_runs=True)
    add_tool(needs_approval=True)
    model.will(calling("publish", text="Hi"))
    run_task("Tell <!channel> the news.")
    slack.will(Response(f"no {HOOK}", 500))
    watch()
    watch(seconds=4)
    assert "HTTP 500 no [hidden]" in pages.read("/heartbeat/channels")
    watch(seconds=5)
    watch(minutes=30)
    first, second = slack.requests
    assert first.headers["Idempotency-Key"] == second.headers["Idempotency-Key"]
    assert "publish: Tell &lt;!channel&gt; the news.\n/inbox?item=hold-" in second.body["text"]
    assert [(one["state"], one["tries"]) for one in api.items("/notifications")] == [("delivered", 2)]
    assert "the news" not in str(list(Notification.objects.values()))


def test_a_message_names_the_run_and_quotes_nothing_unless_asked(slack, add_tool, model, run_task):
    add_tool(needs_approval=True)
    model.will(calling("publish", text="Hi"))
    run = run_task("Tell Mia the news.")["id"]
    with at():
        news.spread()
    assert "Mia" not in str(list(Notification.objects.values()))
    watch()
    assert slack.texts() == [
        f"Waiting run (writer): publish in run {run}\n/inbox?item=hold-{Hold.objects.get().pk}"
    ]


@pytest.mark.parametrize("quoting", [False, True])
def test_an_incident_keeps_no_runs_reason(api, agent, slack, quoting):
    api.patch("/channels/ops", quotes_runs=quoting, digest=False)
    api.post("/schedules", slug="weekly", agent="writer", cron="@yearly", task="Write.")
    run = api.post("/schedules/weekly/run")["run_id"]
    Run.objects.update(status="errored", reason="The model refused Mia's request.")
    watch()
    watch(minutes=2)
    [told] = slack.texts()
    assert (f"Run {run} errored." in told, "Mia" in told) == (True, quoting)
    assert "Mia" not in str([*Incident.objects.values(), *Notification.objects.values()])


def test_a_message_is_given_up_in_the_end(api, slack):
    api.patch("/channels/ops", digest=False)
    slack.default = Response(status=503)
    Process.objects.filter(kind="beat").delete()
    for day in range(10):
        watch(days=day)
    assert len(slack.requests) == len(DELAYS) + 1
    assert [one["state"] for one in api.items("/notifications")] == ["failed"]


def test_only_a_heartbeat_with_news_is_told(api, agent, model, slack):
    api.patch("/channels/ops", quotes_runs=True)
    api.put("/agents/writer/checklist", body="- Is the disk full?", cron="@yearly")
    for answer in ("HEARTBEAT_OK", "The disk is full.", "The disk is full."):
        model.will(answer)
        execute(api.post("/schedules/heartbeat:writer/run")["run_id"])
        watch()
    assert [text.splitlines()[:2] for text in slack.texts()] == [
        [f"Heartbeat report (writer): Run {Run.objects.earliest('pk').pk}", "The disk is full."]
    ]


def test_the_digest_comes_once_a_day_by_email_unless_there_is_nothing(pages, mailbox, report):
    form = {
        "name": "team",
        "secret_env": "THRICE_KEY_SMTP_URL",
        "sender": "thrice@acme.test",
        "digest_hour": 9,
        "quotes_runs": "on",
    }
    pages.submit(
        "/heartbeat/new-channel?kind=email", **form, recipients="ann@acme.test, bo@acme.test", digest="on"
    )
    watch(hours=1)
    run = report("Grüße schreiben", score=0)["id"]
    watch(hours=2)
    watch(hours=24)
    assert mailbox.received == []
    mailbox.full.add("bo@acme.test")
    watch(hours=25)
    mailbox.full.clear()
    watch(hours=26)
    assert [message["To"] for message in mailbox.received] == ["ann@acme.test", "bo@acme.test"]
    assert mailbox.received[0]["Subject"] == "[Thrice] Daily digest: 1 in the inbox"
    assert f"Failed run (writer): Run {run}\r\nGrüße schreiben" in mailbox.received[0].get_content()


def test_the_test_button_says_what_happened(api, pages, slack, monkeypatch):
    assert "A test was delivered" in pages.submit("/heartbeat/channels/ops/test").text
    assert slack.texts() == ["admin sent this to test the channel ops. Nothing is wrong."]
    monkeypatch.delenv("THRICE_KEY_HOOK")
    assert "THRICE_KEY_HOOK is not set" in api.post("/channels/ops/test")["problem"]
    assert "did not get through" in pages.submit("/heartbeat/channels/ops/test").text
    assert "No channels yet" in pages.submit("/heartbeat/channels/ops/delete").text


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"secret_env": "https://hooks.example.com/s3cret"}, "not the secret itself"),
        ({"recipients": ""}, "recipients: Give from 1"),
        ({"recipients": "ann"}, "recipients: 'ann' is not"),
        ({"sender": ""}, "sender:"),
        ({"digest_hour": 24}, "digest_hour:"),
    ],
)
def test_a_bad_channel_is_refused(api, changes, said):
    good = {
        "name": "team",
        "kind": "email",
        "secret_env": "THRICE_KEY_A",
        "sender": "a@b.test",
        "recipients": "c@b.test",
    }
    status, detail = api.refused("POST", "/channels", **good | changes)
    assert (status, said in detail, "s3cret" in detail) == (422, True, False)


@pytest.mark.parametrize("broken", [False, True], ids=["down", "internal error"])
def test_a_failing_channel_gets_one_try_and_holds_up_no_other(api, slack, monkeypatch, broken):
    api.post("/channels", name="second", kind="slack", secret_env="THRICE_KEY_HOOK")
    failing, working = Channel.objects.order_by("pk")
    for channel in [failing] * 60 + [working]:
        services.notify(channel, "News", channel.name, "")
    slack.default = lambda request: Response("ok", 503 if request.body["text"] == "ops" else 200)
    if broken:
        send = services._send
        monkeypatch.setattr(services, "_send", lambda one: 1 / 0 if one.body == "ops" else send(one))
    deliver_all()
    assert working.notifications.get().state == "delivered"
    [tried] = failing.notifications.exclude(tries=0)
    assert ("internal error" if broken else "503") in tried.problem


def test_mail_reaches_international_addresses(api, mailbox):
    to = '"Müller, Jörg" <jorg@bücher.test>, 用户@例子.test'
    channel = {"name": "team", "kind": "email", "secret_env": "THRICE_KEY_SMTP_URL"}
    api.post("/channels", **channel, sender="Thrice <thrice@bücher.test>", recipients=to)
    assert not api.post("/channels/team/test")["problem"]
    first, second = (message["To"].addresses[0] for message in mailbox.received)
    assert (first.display_name, first.domain) == ("Müller, Jörg", "xn--bcher-kva.test")
    assert second.domain == "xn--fsqu00a.test"


@pytest.mark.parametrize("hangs", [True, False])
def test_a_channel_hangs_if_it_keeps_silent_whatever_a_refusal_says(slack, monkeypatch, hangs):
    monkeypatch.setattr(outbox, "TIMEOUT_SECONDS", 0.2 if hangs else 60)
    answer = threading.Event()
    slack.will((lambda _: answer.wait() and "ok") if hangs else Response("One message within a second.", 429))
    services.notify(Channel.objects.get(), "News", "First.", "")
    deliver_all()
    answer.set()
    assert selectors.hanging_channels() == (["ops"] if hangs else [])
    monkeypatch.setattr(outbox, "TIMEOUT_SECONDS", 60)
    services.notify(Channel.objects.get(), "News", "Second.", "")
    deliver_all()
    assert selectors.hanging_channels() == []
