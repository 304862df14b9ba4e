"""Work that read a text before an erasure never writes it back.

Each erasure comes while the work waits for a server's answer, or between its reading and its writing.
"""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.db.models import CharField, JSONField, TextField
from django.db.models.functions import Cast

from agents_app.executor import prompt, tool_calls
from agents_app.models import Channel, Folder, Notification, StageRun
from agents_app.notifications import news
from agents_app.notifications import services as notifications
from agents_app.sync import reconciliation
from agents_app.sync import services as sync
from rules_app.checks import selectors as check_selectors
from rules_app.checks import services as checks
from rules_app.corrections import services as corrections
from rules_app.models import CheckResult, Correction, Evidence, Pattern, Rule, RuleReading
from rules_app.patterns import services as patterns
from rules_app.patterns.curator import Curator
from rules_app.review_model.assistant import Assistant
from runs_app.models import Reflection, Run
from tests.support.notifications import deliver_all
from tests.support.servers import Response, Server, calling
from tests.support.stack import eventually
from tests.support.threads import together
from tests.support.workers import drain
from thrice.core import erasures, workspace
from thrice.core.errors import Conflict

pytestmark = pytest.mark.django_db(transaction=True)
on_postgresql = pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has one writer at a time.")
NAME = "Zwolinskaja"
NOTE = f"The reply to {NAME} was far too long."


def cells():
    """Each cell that holds the name."""
    for model in apps.get_models():
        for field in model._meta.concrete_fields:
            if model._meta.managed and isinstance(field, CharField | TextField | JSONField):
                rows = model._base_manager.annotate(as_text=Cast(field.name, TextField()))
                for pk, text in rows.filter(as_text__contains=NAME).values_list("pk", "as_text"):
                    yield model, pk, field, text


def places():
    return sorted({f"{model.__name__}.{field.name}" for model, _, field, _ in cells()})


def forget():
    """On a connection of its own, as an admin's request is."""

    def replace():
        found = list(cells())
        assert found
        for model, pk, field, text in found:
            new = text.replace(NAME, "someone")
            value = json.loads(new) if isinstance(field, JSONField) else new
            model._base_manager.filter(pk=pk).update(**{field.name: value})
        patterns.texts_changed(
            *({pk for model, pk, *_ in found if model is kind} for kind in (Evidence, Pattern, Rule))
        )

    together(erasures.exclusively, [(replace,)])


def after_forgetting(answer):
    def held_up(request):
        forget()
        return answer(request) if callable(answer) else answer

    return held_up


@pytest.fixture
def forget_after(monkeypatch):
    """Forgets as the function first returns something that holds the name."""

    def forget_after(owner, name):
        read = getattr(owner, name)

        def overtaken(*arguments, **options):
            result = read(*arguments, **options)
            if NAME in repr(result):
                monkeypatch.setattr(owner, name, read)
                forget()
            return result

        monkeypatch.setattr(owner, name, overtaken)

    return forget_after


def vectors(request):
    return {"data": [{"embedding": [1.0, float(NAME in text)]} for text in request.body["input"]]}


@pytest.fixture
def embeddings(api):
    with Server(vectors) as server:
        api.post("/providers", name="vectors", kind="openai", base_url=server.url, model="small")
        yield server


def test_erasing_a_run_while_its_note_is_embedded_leaves_no_pattern(api, report, embeddings):
    run = report()
    api.post(f"/runs/{run['id']}/corrections", note=NOTE)

    def erase(request):
        together(api.post, [(f"/runs/{run['id']}/erase",)])
        return vectors(request)

    embeddings.will(erase)
    for _ in range(2):
        Curator("provider:vectors").catch_up()
    assert embeddings.requests
    assert (places(), Pattern.objects.count()) == ([], 0)


def test_grouping_starts_again_from_what_is_stored(api, report, embeddings):
    api.post(f"/runs/{report()['id']}/corrections", note=NOTE)
    embeddings.will(after_forgetting(vectors))
    for _ in range(2):
        Curator("provider:vectors").catch_up()
    assert (places(), "someone" in Pattern.objects.get().text) == ([], True)


def test_what_was_computed_from_a_changed_text_is_made_again(api, report, embeddings):
    def computed():
        columns = [(Evidence, "vector"), (Pattern, "summary"), (RuleReading, "vector")]
        return [b"".join(model.objects.values_list(name, flat=True)) for model, name in columns]

    api.post(f"/runs/{report()['id']}/corrections", note=NOTE)
    api.post("/rules", text=f"Never greet {NAME} twice.")
    curator = Curator("provider:vectors")
    curator.catch_up()
    before = computed()
    forget()
    assert computed() == [b""] * 3
    curator.catch_up()
    assert all(old and new and old != new for old, new in zip(before, computed(), strict=True))


def test_a_review_models_answer_is_dropped_and_it_is_asked_again(api, provider, model, report):
    api.put("/review-model", model="provider:loopback")
    report(f"Refund {NAME}.", score=0)
    model.will(after_forgetting(f"I was rude to {NAME}. Next time, be polite."))
    model.default = "I was rude. Next time, be polite."
    for _ in range(2):
        Assistant().work()
    assert [NAME in request.last for request in model.requests[:2]] == [True, False]
    assert (places(), Reflection.objects.count()) == ([], 1)


def test_a_reported_run_is_checked_as_it_is_stored(api, report, forget_after):
    api.post("/rules", text="Do not say dear.", check={"kind": "forbid_regex", "value": r"Dear \w+"})
    report(output=f"Dear {NAME}, hello.")
    forget_after(check_selectors, "work_of")
    checks.check_waiting()
    assert (places(), "Dear someone" in CheckResult.objects.get().message) == ([], True)


def test_a_run_that_has_read_its_context_reads_it_again(api, model, run_task, forget_after):
    api.post("/rules", text=f"Never greet {NAME} twice.")
    forget_after(prompt, "context_of")
    assert run_task()["status"] != "errored"
    assert (places(), "Never greet someone twice." in model.requests[0].system) == ([], True)


def test_a_document_that_a_run_has_read_is_read_again(api, agent, model, run_task, forget_after):
    api.put("/documents/customers", body=f"{NAME} wants a refund.", agents=["writer"])
    api.patch("/agents/writer", memory_tools=True)
    model.will(calling("read_document", name="customers"))
    forget_after(tool_calls, "_handle")
    run_task()
    assert (places(), "someone wants a refund" in model.requests[1].last) == ([], True)


def test_an_erasure_makes_no_run_repeat_a_call(api, agent, model, report, run_task):
    def calls():
        del model.requests[:], tool.requests[:]
        assert run_task()["tool_calls"] == 1
        return len(model.requests), len(tool.requests)

    with Server({"id": 1}) as tool:
        api.post("/tools", name="publish", description="Publishes.", url=tool.url, mutating=True)
        api.patch("/agents/writer", tools=["publish"])
        model.will(calling("publish"))
        usual = calls()
        report(f"Refund {NAME}.")
        model.will(calling("publish"))
        tool.will(after_forgetting({"id": 2}))
        assert calls() == usual


def test_a_pipelines_verifying_call_is_made_again(api, agent, report):
    report(f"Refund {NAME}.")
    with Server("Posted.") as site:
        site.will(after_forgetting(f"Posted for {NAME}."))
        api.post("/tools", name="look_up", mutating=False, description="Finds a post.", url=site.url)
        stage = {"name": "post", "agent": "writer", "instructions": "Post.", "verify_with": "look_up"}
        api.post("/pipelines", slug="daily", task="Post.", stages=[stage])
        api.post("/pipelines/daily/runs")
        drain()
    assert (places(), StageRun.objects.get().verification) == ([], "Posted.")


def test_a_request_that_has_read_a_run_reads_it_again(api, report, monkeypatch):
    run, submit = report(output=f"Dear {NAME}, hello."), corrections.submit

    def overtaken(*arguments):
        monkeypatch.setattr(corrections, "submit", submit)
        forget()
        return submit(*arguments)

    monkeypatch.setattr(corrections, "submit", overtaken)
    api.post(f"/runs/{run['id']}/corrections", corrected_output="Hello.")
    assert (places(), Correction.objects.get().original_output) == ([], "Dear someone, hello.")


@pytest.fixture
def slack(api, monkeypatch):
    with Server("ok") as server:
        monkeypatch.setenv("THRICE_KEY_HOOK", server.url)
        api.post("/channels", name="ops", kind="slack", secret_env="THRICE_KEY_HOOK")
        yield server


def test_a_message_that_waits_its_turn_is_sent_once_as_it_is_stored(slack):
    for body in ("First.", f"About {NAME}."):
        notifications.notify(Channel.objects.get(), "News", body, "")
    slack.will(after_forgetting("ok"))
    for _ in range(2):
        deliver_all()
    assert [request.body["text"] for request in slack.requests] == ["First.", "About someone."]


def test_a_refusal_that_repeats_the_message_is_not_kept(slack):
    notifications.notify(Channel.objects.get(), "News", f"About {NAME}.", "")
    slack.will(after_forgetting(Response(f"Cannot post about {NAME}.", 400)))
    deliver_all()
    assert (places(), bool(Notification.objects.get().problem)) == ([], True)


def test_news_is_gathered_again(slack, report, monkeypatch, forget_after):
    report(f"Refund {NAME}.")
    monkeypatch.setattr(news, "_problems", lambda: [news.News("one", Run.objects.get().task, "/")])
    forget_after(news, "_problems")
    for _ in range(2):
        news.spread()
    assert Notification.objects.get(subject__startswith="Refund").subject == "Refund someone."


def test_a_sync_writes_what_is_stored(api, tmp_path, monkeypatch):
    api.put("/playbooks/voice", body=f"Be warm to {NAME}.\n")
    folder, theirs = Folder.objects.create(path=str(tmp_path)), reconciliation._Pair._theirs

    def overtaken(pair):
        if NAME in (pair.mirror.text or ""):
            forget()
        return theirs(pair)

    monkeypatch.setattr(reconciliation._Pair, "_theirs", overtaken)
    sync.sync(folder)
    assert (tmp_path / "playbooks/voice.md").read_text() == "Be warm to someone.\n"


def waiting_for_locks():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT count(*) FROM pg_stat_activity "
            "WHERE datname = current_database() AND wait_event_type = 'Lock'"
        )
        return cursor.fetchone()[0]


@on_postgresql
def test_an_erasure_and_a_writer_that_lock_rows_in_opposite_orders_both_succeed():
    for name in "ab":
        workspace.put(name, "old")
    begun, go_on = threading.Event(), threading.Event()

    @transaction.atomic
    def write():
        workspace.put("a", "written")
        begun.set()
        assert go_on.wait(30)
        workspace.put("b", "written")

    def erase():
        for name in "ba":
            workspace.put(name, f"erased after being {workspace.get(name)}")

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(together, write, [()])
        assert begun.wait(30)
        erasing = pool.submit(together, erasures.exclusively, [(erase,)])
        eventually(waiting_for_locks)
        go_on.set()
        writing.result(), erasing.result()
    assert [workspace.get(name) for name in "ab"] == ["erased after being written"] * 2


@on_postgresql
def test_an_erasure_gives_way_to_a_held_row_and_tries_again():
    workspace.put("a", "old")
    other, tries = connection.copy(), []

    def erase():
        tries.append(1)
        if len(tries) == 7:
            other.connection.execute("COMMIT")
        workspace.put("a", "erased")

    try:
        other.connect()
        other.connection.execute("BEGIN; SELECT 1 FROM core_setting FOR UPDATE")
        with pytest.raises(Conflict, match="Nothing was erased"):
            erasures.exclusively(erase)
        assert (workspace.get("a"), erasures.latest()) == ("old", "")
        erasures.exclusively(erase)
        assert workspace.get("a") == "erased"
    finally:
        other.close()
