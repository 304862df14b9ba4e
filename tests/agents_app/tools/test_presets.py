"""The Slack and email tools, which need no server of the team's own."""

import email
import socket
import threading
import time
from contextlib import suppress
from email import policy
from itertools import chain

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from agents_app.models import Tool
from agents_app.tools.mail import send as send_mail
from agents_app.tools.results import Fault
from tests.support.servers import Response, calling
from tests.support.stack import free_port

HOOK = "/services/T01/B02/s3cretT0kenValue"
FORM = {"keyed_by": "all", "approval_hours": 72, "timeout_seconds": 60}


def mail(**changes):
    return calling(
        "send_email", **{"to": "ann@acme.test", "subject": "Grüße", "body": "Hi\n.\nAnn"} | changes
    )


class Mailbox:
    def __init__(self):
        self.received, self.answers = [], []

    async def handle_DATA(self, server, session, envelope):
        answer = self.answers.pop(0) if self.answers else "250 OK"
        if answer is None:
            server.transport.close()
        elif answer.startswith("250"):
            message = email.message_from_string(envelope.content.decode(), policy=policy.default)
            self.received.append((envelope.rcpt_tos, message))
        return answer or "250 OK"


@pytest.fixture
def slack(api, pages, agent, tool_server, monkeypatch):
    monkeypatch.setenv("THRICE_KEY_SLACK_WEBHOOK", tool_server.url + HOOK)
    assert 'value="THRICE_KEY_SLACK_WEBHOOK"' in pages.read("/new/tool?kind=slack")
    pages.submit("/new/tool?kind=slack", name="post", secret_env="THRICE_KEY_SLACK_WEBHOOK", **FORM)
    api.patch("/agents/writer", tools=["post"])
    return tool_server


@pytest.fixture
def mailbox(request, api, agent, monkeypatch):
    box = Mailbox()
    server = Controller(
        box,
        hostname="127.0.0.1",
        port=free_port(),
        auth_require_tls=False,
        enable_SMTPUTF8=getattr(request, "param", False),
        authenticator=lambda *given: AuthResult(success=given[-1].password == b"s3cret@", handled=False),
    )
    server.start()
    box.address = f"127.0.0.1:{server.port}"
    monkeypatch.setenv("THRICE_KEY_SMTP_URL", f"smtp://bot:s3cret%40@{box.address}")
    tool = api.post(
        "/tools", name="send_email", kind="email", sender="bot@acme.test", recipients="@acme.test"
    )
    assert (tool["mutating"], tool["needs_approval"]) == (True, True)
    api.patch("/tools/send_email", needs_approval=False)
    api.patch("/agents/writer", tools=["send_email"])
    yield box
    server.stop()


def test_a_post_reaches_the_webhook_once_and_mentions_nobody(api, slack, model, run_task, carry_on):
    model.will(*[calling("post", text="<!channel> Q&A"), "Done."] * 2)
    assert carry_on(api.post(f"/runs/{run_task()['id']}/rerun"))["status"] == "succeeded"
    assert [(sent.path, sent.body) for sent in slack.requests] == [
        (HOOK, {"text": "&lt;!channel&gt; Q&amp;A"})
    ]


@pytest.mark.parametrize(("status", "outcome"), [(400, "succeeded"), (404, "errored"), (500, "waiting")])
def test_the_webhooks_address_is_on_no_record(slack, model, run_task, on_record, status, outcome):
    slack.will(Response(f"Cannot POST {HOOK}", status))
    model.will(calling("post", text="Hello"))
    run = run_task()
    assert (run["status"], "[hidden]" in on_record(run), "s3cret" in on_record(run)) == (outcome, True, False)


def test_a_presets_shape_is_fixed(api, slack):
    for change in ({"parameters": {}}, {"mutating": False}, {"honours_keys": True}):
        assert api.refused("PATCH", "/tools/post", **change)[0] == 422


def test_mail_is_sent_once(api, mailbox, model, run_task, carry_on):
    model.will(*[mail(), "Done."] * 2)
    assert carry_on(api.post(f"/runs/{run_task()['id']}/rerun"))["status"] == "succeeded"
    [(recipients, message)] = mailbox.received
    assert (recipients, message["From"], message["Subject"]) == (["ann@acme.test"], "bot@acme.test", "Grüße")
    assert message.get_content().splitlines() == ["Hi", ".", "Ann"]


@pytest.mark.parametrize(
    "to", ["eve@other.test", "ann@acme.test, eve@other.test", "Ann", "=?utf-8?q?a=0Ab?=@acme.test"]
)
def test_mail_goes_only_to_one_allowed_address(mailbox, model, run_task, to):
    model.will(mail(to=to))
    assert run_task()["status"] == "succeeded"
    assert (model.requests[1].last.startswith("Error"), mailbox.received) == (True, [])


@pytest.mark.parametrize("subject", ["Hi\r\nX-Extra: yes", "=?utf-8?q?Hi=0D=0AX-Extra:_yes?="])
def test_a_subject_cannot_add_a_header(mailbox, model, run_task, subject):
    model.will(mail(subject=subject))
    assert run_task()["status"] == "succeeded"
    assert [message["X-Extra"] for _, message in mailbox.received] == [None]


@pytest.mark.parametrize(
    ("answer", "status", "sent"),
    [("451 Later", "succeeded", 1), ("554 Spam", "succeeded", 0), (None, "waiting", 0)],
)
def test_mail_is_sent_again_only_if_it_was_certainly_not_taken(
    mailbox, model, run_task, answer, status, sent
):
    mailbox.answers.append(answer)
    model.will(mail())
    assert (run_task()["status"], len(mailbox.received)) == (status, sent)


@pytest.mark.parametrize("address", ["smtp://bot:s3cret-old@{}", "smtp+tls://bot:s3cret%40@{}", "s3cret"])
def test_a_bad_mail_set_up_errors_the_run_and_shows_no_password(
    mailbox, model, run_task, on_record, monkeypatch, address
):
    monkeypatch.setenv("THRICE_KEY_SMTP_URL", address.format(mailbox.address))
    model.will(mail())
    run = run_task()
    assert (run["status"], mailbox.received, "s3cret" in on_record(run)) == ("errored", [], False)


@pytest.mark.parametrize(
    ("to", "allowed", "envelope", "name"),
    [
        ("ann@bücher.test", "@xn--bcher-kva.test", "ann@xn--bcher-kva.test", ""),
        ("ann@xn--bcher-kva.test", "Ann@BÜCHER.test", "ann@xn--bcher-kva.test", ""),
        ("Müller, Jörg <jorg@straße.test>", "@straße.test", "jorg@xn--strae-oqa.test", "Müller, Jörg"),
    ],
)
def test_an_international_domain_needs_nothing_of_the_server(
    api, mailbox, model, run_task, to, allowed, envelope, name
):
    api.patch("/tools/send_email", sender="Büro <bot@例え.test>", recipients=allowed)
    model.will(mail(to=to))
    run_task()
    [(recipients, message)] = mailbox.received
    [shown] = message["To"].addresses
    assert (recipients, shown.addr_spec, shown.display_name) == ([envelope], envelope, name)
    assert message["From"] == "Büro <bot@xn--r8jz45g.test>"
    assert message["Message-ID"].endswith("@xn--r8jz45g.test>")


@pytest.mark.parametrize("mailbox", [True], indirect=True)
def test_a_non_ascii_local_part_goes_by_smtputf8(mailbox, model, run_task):
    model.will(mail(to="Jörg <jörg@acme.test>"))
    run_task()
    [(recipients, message)] = mailbox.received
    assert (recipients, message["To"]) == (["jörg@acme.test"], "Jörg <jörg@acme.test>")


def test_a_server_without_smtputf8_is_named_as_the_cause(api, mailbox, model, run_task):
    model.will(mail(to="jörg@acme.test"), "Done.", mail())
    assert (run_task()["status"], "SMTPUTF8" in model.requests[1].last) == ("succeeded", True)
    api.patch("/tools/send_email", sender="büro@acme.test")
    run = run_task("Another task.")
    assert (run["status"], "SMTPUTF8" in run["reason"], mailbox.received) == ("errored", True, [])


def test_a_recipient_rests_however_it_is_spelled(api, mailbox, model, run_task):
    api.patch("/tools/send_email", recipients="", target_field="to", cooldown_hours=1)
    model.will(mail(to="ann@bücher.test"), "Done.", mail(to="Ann <ann@xn--bcher-kva.test>"))
    run_task()
    run_task("Another task.")
    assert (len(mailbox.received), "was not made" in model.requests[3].last) == (1, True)


@pytest.mark.parametrize(("at", "maybe_sent"), [(b"", False), (b"EHLO", False), (b".", True)])
def test_a_mail_server_cannot_stretch_the_time_out_by_dripping(monkeypatch, at, maybe_sent):
    answers = {b"": b"220 Hello", b"EHLO": b"250 Hi", b"MAIL": b"250 OK", b"RCPT": b"250 OK"}
    answers |= {b"DATA": b"354 Go on", b".": b"250 Taken"}

    def serve(listener):
        with suppress(OSError), listener.accept()[0] as line, line.makefile("rb") as said:
            for command in chain([b""], (each.strip()[:4].upper() or None for each in said)):
                for _ in range(100 * (command == at)):
                    line.sendall(answers[at][:3] + b"-One moment\r\n")
                    time.sleep(0.1)
                if command in answers:
                    line.sendall(answers[command] + b"\r\n")
                if command == b".":
                    break

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        monkeypatch.setenv("THRICE_KEY_SMTP_URL", f"smtp://127.0.0.1:{listener.getsockname()[1]}")
        tool = Tool(secret_env="THRICE_KEY_SMTP_URL", sender="bot@acme.test", timeout_seconds=2)
        with pytest.raises(Fault, match="within 2 seconds") as fault:
            send_mail(tool, {"to": "ann@acme.test", "subject": "Hi", "body": "Hi"}, "key", False)
    assert fault.value.maybe_applied == maybe_sent
