"""A secret in a rule or playbook is pointed out, kept and never delivered. Only an admin reveals one."""

import json

import pytest

from runs_app.models import Run
from tests.support.clients import Api, Pages
from thrice.core.models import AnsweredRequest, AuditEntry
from thrice.core.redaction import NOT_DELIVERED, original
from thrice.core.roles import COMMAND_LINE
from thrice.ops import backups

KEY = "zq7f3k9w2m5x8c1v4b6n0r7t"
SAID = f"Sign in with api_key={KEY} first."
SHOWN = "Sign in with api_key=[masked] first."


def revealed(api, address):
    return [secret["value"] for secret in api.post(f"/reveal/{address}")["secrets"]]


def test_an_admin_reveals_a_runs_secrets_and_that_is_audited_but_not_kept(api, model, run_task):
    model.will(f"I used {KEY}.")
    run = run_task(SAID)
    answer = api.send("POST", f"/reveal/runs/{run['id']}", key="once")
    [secret] = answer.json()["secrets"]
    assert (secret["value"], secret["after"]) == (KEY, "Sign in with api_key=")
    assert secret["places"][:4] == ["task", "output", "step 2", "step 3"]
    assert answer["Cache-Control"] == "no-store"
    assert not AnsweredRequest.objects.exists()
    entry = AuditEntry.objects.get(action="secrets.revealed")
    assert (entry.subject, entry.details) == (f"run:{run['id']}", {"secrets": 1})


def test_the_button_is_for_admins_and_for_runs_that_hold_a_secret(pages, model, run_task, report):
    model.will("Done.", SAID, "Done.")
    plain, leaked = run_task(), run_task(messages=[{"role": "user", "content": SAID}])
    offered = ["Reveal secrets" in pages.read(f"/runs/{run['id']}") for run in (plain, leaked, report(SAID))]
    assert offered == [False, True, False]
    assert "Reveal secrets" not in Pages("reviewer").read(f"/runs/{leaked['id']}")
    shown = pages.submit(f"/reveal/runs/{leaked['id']}")
    assert (KEY in shown.text, "no-store" in shown["Cache-Control"]) == (True, True)


def test_an_unknown_kind_or_id_is_not_found(api):
    addresses = ["tokens/1", "runs/1", "runs/x", f"runs/{'9' * 30}", "playbooks/none"]
    assert {api.refused("POST", f"/reveal/{address}")[0] for address in addresses} == {404}


def test_a_secret_in_a_rule_or_playbook_is_pointed_out_and_never_delivered(api, pages, model, run_task):
    book = api.put("/playbooks/voice", body=SAID)
    api.patch("/agents/writer", playbooks=["voice"])
    rule = api.post("/rules", text=SAID)
    checks = [{"kind": "ends_with", "value": f"api_key={KEY}"}, {"kind": "judge", "value": SAID}]
    checked = [api.post("/rules", text="Sign.", check=check, fix=check is checks[0]) for check in checks]
    assert [saved["warnings"] for saved in (book, rule, *checked)] == [[NOT_DELIVERED]] * 4
    assert api.post("/rules", text="Write [masked] for a name.")["warnings"] == []
    shown = [pages.read(path) for path in ("/playbooks/voice", f"/rules/{rule['id']}")]
    assert all(NOT_DELIVERED in page for page in shown)
    run_task()
    bot = Api("agent", agent="writer")
    delivered = [
        [request.body for request in model.requests],
        bot.tool("get_rules", agent="writer", task="Post."),
        bot.tool("read_playbook", slug="voice"),
        bot.tool("check_draft", agent="writer", answer="Out."),
        bot.send("GET", "/rules/export").text,
    ]
    assert model.requests[0].system.count(SHOWN) == 2
    assert KEY not in json.dumps([delivered, shown, book, rule, checked, api.items("/audit")])


def test_a_note_that_becomes_a_rule_is_pointed_out(api, report):
    saved = api.post(f"/runs/{report()['id']}/corrections", note=SAID, make_rule=True)
    assert (NOT_DELIVERED in saved["message"], saved["note"]) == (True, SHOWN)
    assert revealed(api, f"rules/{saved['rule_id']}") == [KEY]


def test_saving_what_was_shown_keeps_the_secret(api, agent):
    rule = api.post("/rules", text=SAID)
    api.put("/playbooks/voice", body=SAID)
    api.patch("/agents/writer", instructions=SAID)
    assert api.put("/playbooks/voice", body=SHOWN)["version"] == 1
    assert api.patch(f"/rules/{rule['id']}", text=SHOWN)["version"] == 1
    edited = "Use [masked] to sign in."
    saved = [
        api.put("/playbooks/voice", body=edited),
        api.patch(f"/rules/{rule['id']}", text=edited),
        api.patch("/agents/writer", instructions=edited),
    ]
    assert [each["warnings"] for each in saved[:2]] == [[NOT_DELIVERED]] * 2
    assert KEY not in json.dumps([saved, api.get("/playbooks/voice"), api.get("/agents/writer")])
    assert revealed(api, "agents/writer") == [KEY]


def test_a_new_secret_in_the_same_words_is_a_new_version_and_reverting_brings_back_the_old(api):
    rule = api.post("/rules", text=SAID)
    assert api.patch(f"/rules/{rule['id']}", text=SAID.replace(KEY, KEY[::-1]))["version"] == 2
    assert revealed(api, f"rules/{rule['id']}") == [KEY[::-1], KEY]
    api.post(f"/rules/{rule['id']}/revert", version=1)
    assert revealed(api, f"rules/{rule['id']}") == [KEY, KEY[::-1]]


@pytest.mark.django_db(transaction=True)
def test_a_backup_holds_the_secrets(api, model, run_task, tmp_path):
    model.will(f"I used {KEY}.")
    run = run_task(SAID)
    backups.back_up(tmp_path / "backup")
    backups.restore(COMMAND_LINE, tmp_path / "backup", replace=True)
    assert api.get(f"/runs/{run['id']}")["output"] == "I used [masked]."
    assert original(Run.objects.values_list("task", "output").get()) == (SAID, f"I used {KEY}.")


def test_search_does_not_find_a_secret(api, run_task):
    run_task(SAID)
    assert [len(api.items(f"/runs?q={words}")) for words in ("sign", KEY[:10])] == [1, 0]
