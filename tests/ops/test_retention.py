import json
from datetime import timedelta

import pytest
from django.core.management import call_command

from agents_app.executor.loop import execute
from rules_app.models import Receipt, Unchecked
from runs_app.models import Run, Step, Trace
from tests.support.clients import Api
from tests.support.servers import Response
from thrice.core import clock
from thrice.core.models import AuditEntry
from thrice.ops import tasks as ops_tasks


def sweep(days=31):
    """The ids of the runs that still have steps."""
    with clock.at(clock.now() + timedelta(days=days)):
        ops_tasks.retain()
    return set(Step.objects.values_list("run", flat=True))


def test_it_is_off_until_an_admin_sets_it(api, pages, run_task):
    run = run_task()
    assert (api.get("/retention"), sweep(9999)) == ({"days": None}, {run["id"]})
    assert Api("operator").refused("PUT", "/retention", days=30)[0] == 403
    assert "from 1 to" in api.refused("PUT", "/retention", days=0)[1]
    assert "from 1 to" in pages.submit("/people/retention", days="-1").text
    pages.submit("/people/retention", days="30")
    assert AuditEntry.objects.get(action="retention.changed").details == {"days": "off → 30"}
    assert sweep(29) == {run["id"]}
    assert api.put("/retention", days=None) == {"days": None}
    assert sweep() == {run["id"]}


def test_an_old_run_keeps_all_but_its_steps_and_cannot_go_on(api, pages, run_task):
    run = run_task()
    cancelled = api.post(f"/runs/{api.post('/runs', agent='writer', task='Wait.')['id']}/cancel")
    path = f"/runs/{run['id']}"
    before = api.get(path)
    api.put("/retention", days=30)
    assert sweep() == set()
    kept = ("task", "output", "status", "input_tokens")
    assert [api.get(path)[name] for name in kept] == [before[name] for name in kept]
    assert Receipt.objects.filter(run=run["id"]).exists()
    assert "trajectory was removed" in pages.read(path)
    assert "was removed" in api.refused("POST", f"{path}/follow-up", task="More.")[1]
    assert "was removed" in api.refused("POST", f"/runs/{cancelled['id']}/resume")[1]
    rerun = api.post(f"{path}/rerun")
    assert Run.objects.get(pk=rerun["id"]).intent == Run.objects.get(pk=run["id"]).intent


def test_what_is_cited_or_needed_stays_whole(api, model, run_task, group):
    cited, gathering, rejected, in_suite, _ = (run_task(f"Task {number}.")["id"] for number in range(5))
    api.post(f"/runs/{cited}/corrections", note="Name the price.", make_rule=True)
    api.post(f"/runs/{gathering}/corrections", note="Never use hashtags in a post.", make_rule=False)
    api.post(f"/runs/{rejected}/corrections", note="Look up the order before refunding it.", make_rule=False)
    api.post(f"/patterns/{next(each for each in group() if 'order' in each['text'])['id']}/reject")
    api.post("/suites", name="Core", runs=[in_suite])
    api.post("/pipelines", slug="daily", task="Post.", stages=[{"name": "draft", "agent": "writer"}])
    api.post("/pipelines/daily/runs")
    stage = Run.objects.latest("pk").pk
    model.will(Response("No.", 400))
    execute(stage)
    api.put("/retention", days=30)
    assert sweep() == {cited, gathering, in_suite, stage}


@pytest.mark.parametrize("how", ["retention", "erasure"])
def test_a_late_span_brings_nothing_back(api, how):
    def send(span):
        said = {
            "gen_ai.operation.name": "chat",
            "gen_ai.prompt.0.role": "user",
            "gen_ai.prompt.0.content": "Hi.",
        }
        attributes = [{"key": key, "value": {"stringValue": value}} for key, value in said.items()]
        spans = [{"traceId": "a" * 32, "spanId": span * 16, "name": "chat", "attributes": attributes}]
        body = {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}
        return api.client.post("/v1/traces", body, "application/json")

    send("1")
    assert Step.objects.exists()
    remove(api, how)
    assert "has been removed" in send("2").text
    assert (Run.objects.count(), Step.objects.count(), bytes(Trace.objects.get().spans)) == (1, 0, b"")


@pytest.mark.parametrize("how", ["retention", "erasure"])
def test_importing_a_longer_log_brings_nothing_back(api, tmp_path, how):
    def load(turns):
        lines = [
            {
                "type": role,
                "sessionId": "s",
                "uuid": f"u{number}",
                "parentUuid": f"u{number - 1}" if number else None,
            }
            | {"message": {"role": role, "content": f"Turn {number}."}}
            for number, role in enumerate(["user", "assistant"] * turns)
        ]
        (tmp_path / "session.jsonl").write_text("\n".join(map(json.dumps, lines)))
        call_command("import", "runs", str(tmp_path / "session.jsonl"), "--agent", "coder")

    load(1)
    load(2)
    assert Step.objects.count() == 4
    remove(api, how)
    load(3)
    assert (Run.objects.count(), Step.objects.count()) == (1, 0)


def remove(api, how):
    if how == "erasure":
        api.post(f"/runs/{Run.objects.get().pk}/erase")
    else:
        Unchecked.objects.all().delete()
        api.put("/retention", days=30)
        sweep()
