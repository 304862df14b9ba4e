from datetime import timedelta

import pytest

from agents_app.external import handouts
from agents_app.models import Handout
from rules_app.checks import selectors as check_selectors
from rules_app.checks import services as checks
from runs_app import signals
from runs_app.ingest import services as ingest
from runs_app.models import Run
from tests.support.clients import Api
from thrice.core import clock

SHORT = {"kind": "max_chars", "value": 10}
NO_TAGS = {"kind": "forbid_regex", "value": r"#\w+"}


@pytest.fixture
def bot(db):
    return Api("agent", agent="bot")


def fetch(bot, etag="", query=""):
    return bot.client.get(f"/api/v1/agents/bot/context?{query}", headers={"If-None-Match": etag})


def report(bot, **fields):
    return bot.post("/runs/report", **{"agent": "bot", "task": "Post.", "output": "Out #now", **fields})


def outcomes(api, run):
    checks.check_waiting()
    return {each["rule_id"]: each["outcome"] for each in api.get(f"/runs/{run['id']}")["checks"]}


def test_an_unchanged_context_is_a_304_and_is_stored_once(api, bot):
    rule = api.post("/rules", text="Be brief.")
    first = fetch(bot)
    for etag in (first["ETag"], f"W/{first['ETag']}", f'"other", {first["ETag"]}'):
        again = fetch(bot, etag, "task=Another")
        assert (again.status_code, again.content, again["ETag"]) == (304, b"", first["ETag"])
    assert Handout.objects.count() == 1

    api.patch(f"/rules/{rule['id']}", text="Be very brief.")
    changed = fetch(bot, first["ETag"])
    assert changed.status_code == 200
    assert changed.json()["receipt"] != first.json()["receipt"]
    api.post("/rules", text="Quote the order.", tags=["refund"])
    assert len(fetch(bot, changed["ETag"]).json()["out_of_scope"]) == 1


def test_the_receipt_and_the_checks_are_those_that_were_read(api, bot, pages):
    edited = api.post("/rules", text="No hashtags.", check=NO_TAGS)
    retired = api.post("/rules", text="Be brief.", check=SHORT)
    receipt = fetch(bot).json()["receipt"]
    api.patch(f"/rules/{edited['id']}", text="Hashtags are fine.", check=None)
    api.post(f"/rules/{retired['id']}/retire")
    later = api.post("/rules", text="Sign off.", check={"kind": "ends_with", "value": "Bye"}, enforce=True)

    for run in (report(bot, receipt=receipt, score=1), report(bot, receipt=receipt, score=1)):
        assert run["receipt"]["rules"] == [{"id": rule["id"], "version": 1} for rule in (edited, retired)]
        assert run["status"] == "succeeded"
        assert outcomes(api, run) == {edited["id"]: "broken", retired["id"]: "obeyed"}
    assert "No hashtags." in pages.read(f"/runs/{run['id']}")
    assert outcomes(api, report(bot)) == {later["id"]: "broken"}


def test_an_enforced_rule_that_was_read_fails_the_run_in_the_answer(api, bot):
    api.post("/rules", text="No hashtags.", check=NO_TAGS, enforce=True, tags=["post"])
    run = report(bot, receipt=fetch(bot, query="tags=Post").json()["receipt"], score=1, tags=["launch"])
    assert (run["status"], run["tags"]) == ("failed", ["launch", "post"])


def test_playbooks_and_rules_over_the_budget_are_on_the_receipt(api, bot, provider):
    api.put("/playbooks/voice", body="Be warm.")
    api.post("/agents", slug="bot", provider="loopback", playbooks=["voice"], rule_budget=0)
    rule = api.post("/rules", text="No hashtags.", check=NO_TAGS)
    receipt = fetch(bot).json()["receipt"]
    api.put("/playbooks/voice", body="Be cold.")
    run = report(bot, receipt=receipt)
    assert run["receipt"]["omitted"] == [{"id": rule["id"], "version": 1, "reason": "over_budget"}]
    assert [(each["slug"], each["version"]) for each in run["receipt"]["playbooks"]] == [("voice", 1)]
    assert outcomes(api, run) == {rule["id"]: "broken"}


@pytest.mark.parametrize(("read", "points"), [(True, 0), (False, 3)])
def test_only_a_rule_that_was_read_can_be_echoed(api, bot, group, read, points):
    lesson = "Always confirm the order number before issuing a refund."
    before = fetch(bot).json()["receipt"]
    rule = api.post("/rules", text=lesson)
    after = fetch(bot).json()["receipt"]
    api.patch(f"/rules/{rule['id']}", text="Write in British English.")
    for number in range(3):
        report(bot, task=f"Refund {number}.", receipt=after if read else before, reflections=[lesson])
    assert [pattern["data_points"] for pattern in group()] == [points]


def test_an_unknown_receipt_or_another_agents_is_refused(api, bot):
    for receipt in ("rcpt_nothing", api.get("/agents/other/context")["receipt"]):
        status, detail = bot.refused(
            "POST", "/runs/report", agent="bot", task="t", output="", receipt=receipt
        )
        assert (status, detail.partition(":")[0]) == (422, "receipt")
    assert not Run.objects.exists()


def test_a_context_is_kept_for_as_long_as_it_is_fetched(api, bot):
    used, unused = fetch(bot), fetch(bot, query="tags=old")
    Handout.objects.update(fetched_on=clock.today() - timedelta(days=91))
    assert fetch(bot, used["ETag"]).status_code == 304
    handouts.forget_unused()
    assert (
        [each.pk for each in Handout.objects.all()] == [used.json()["receipt"]] != [unused.json()["receipt"]]
    )


def test_a_run_that_grows_is_checked_again_and_a_late_result_is_dropped(api, bot, monkeypatch):
    run = Run.objects.get(pk=report(bot)["id"])
    rule = api.post("/rules", text="No hashtags.", check=NO_TAGS)
    run.extra = {ingest.RECEIPT: fetch(bot).json()["receipt"]}
    signals.runs_reported.send(Run, runs=[run])
    work_of = check_selectors.work_of

    def more_arrives_meanwhile(runs):
        monkeypatch.undo()
        work = work_of(runs)
        Run.objects.filter(pk=run.pk).update(output="Out now")
        signals.runs_reported.send(Run, runs=[run])
        return work

    monkeypatch.setattr(check_selectors, "work_of", more_arrives_meanwhile)
    assert outcomes(api, {"id": run.pk}) == {rule["id"]: "obeyed"}
    assert api.get(f"/runs/{run.pk}")["receipt"]["rules"] == [{"id": rule["id"], "version": 1}]
