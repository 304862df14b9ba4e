import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from thrice.core.accounts import services as accounts
from thrice.core.models import AuditEntry
from thrice.core.roles import COMMAND_LINE

TRANSCRIPT = b'[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]'


@pytest.fixture
def audited(api):
    """Makes a call, and checks that it was recorded under the caller's name."""

    def audited(action, call, /, *arguments, actor="admin (token)", **fields):
        last = AuditEntry.objects.latest("pk").pk
        result = call(*arguments, **fields)
        assert (actor, action) in AuditEntry.objects.filter(pk__gt=last).values_list("actor", "action")
        return result

    return audited


def test_changes_to_people_and_tokens_are_audited(api, audited, client):
    ada = audited("person.created", api.post, "/people", username="ada", role="viewer")["id"]
    audited("person.changed", api.patch, f"/people/{ada}", role="reviewer")
    link = audited("person.link_issued", api.post, f"/people/{ada}/link")["secret"]
    audited("person.signed_in", client.get, link, actor="ada")
    audited("person.password_set", client.post, "/account", {"password": "a long enough phrase"}, actor="ada")
    token = audited("token.created", api.post, "/tokens", name="ci", role="agent")["id"]
    audited("token.revoked", api.post, f"/tokens/{token}/revoke")
    assert "a long enough phrase" not in str(api.get("/audit"))


def test_changes_to_the_set_up_are_audited(api, audited, model):
    provider = {"kind": "openai", "base_url": model.url, "model": "m"}
    spare = audited("provider.created", api.post, "/providers", name="spare", **provider)["id"]
    audited("provider.changed", api.patch, f"/providers/{spare}", model="n")
    audited("provider.deleted", api.send, "DELETE", f"/providers/{spare}")
    api.post("/providers", name="main", **provider)
    audited("playbook.saved", api.put, "/playbooks/voice", body="One.")
    audited("playbook.saved", api.put, "/playbooks/voice", body="Two.")
    audited("playbook.saved", api.post, "/playbooks/voice/restore", version=1)
    audited("agent.created", api.post, "/agents", slug="writer", provider="main")
    audited("agent.changed", api.patch, "/agents/writer", temperature=0.5)
    audited("agent.changed", api.patch, "/agents/writer", playbooks=["voice"])


def test_changes_to_runs_are_audited(api, pages, audited, run_task, report):
    run = audited("run.started", run_task)["id"]
    audited("run.rerun", api.post, f"/runs/{run}/rerun")
    audited("run.reported", report)
    audited("run.verdict", api.post, f"/runs/{run}/verdict", good=False)
    audited("correction.created", api.post, f"/runs/{run}/corrections", note="Be brief.")
    file = SimpleUploadedFile("chat.json", TRANSCRIPT)
    audited("upload.created", pages.submit, "/runs/import", agent="writer", files=file, actor="admin")


def test_changes_to_rules_and_patterns_are_audited(api, audited, report, group):
    rule = audited("rule.created", api.post, "/rules", text="Be brief.", status="draft")["id"]
    audited("rule.activated", api.post, f"/rules/{rule}/activate")
    audited("rule.edited", api.patch, f"/rules/{rule}", text="Be very brief.", base_version=2)
    audited("rule.reverted", api.post, f"/rules/{rule}/revert", version=1)
    audited("rule.retired", api.post, f"/rules/{rule}/retire")
    audited("rule.restored", api.post, f"/rules/{rule}/restore")
    for task in ("One", "Two", "Three"):
        api.post(f"/runs/{report(task)['id']}/corrections", note="Never use hashtags.")
    pattern = group()[0]["id"]
    audited("pattern.rejected", api.post, f"/patterns/{pattern}/reject")
    audited("pattern.reopened", api.post, f"/patterns/{pattern}/reopen")
    audited("pattern.approved", api.post, f"/patterns/{pattern}/approve")


def test_the_log_shows_old_and_new_values_and_can_be_searched(api, pages):
    ada = accounts.add_person(COMMAND_LINE, "ada", "viewer")
    pages.submit(f"/people/{ada.pk}", role="reviewer")
    [entry] = api.items("/audit?q=ada+changed")
    assert (entry["actor"], entry["details"]) == ("admin", {"role": "viewer → reviewer"})
    assert "viewer → reviewer" in pages.read("/people/audit?q=ada")
    assert "viewer → reviewer" not in pages.read("/people/audit?q=grace")


def test_a_refusal_or_a_save_that_changes_nothing_leaves_no_entry(api, pages):
    before = AuditEntry.objects.count()
    api.refused("PATCH", f"/people/{pages.person.pk}", role="viewer")
    api.patch(f"/people/{pages.person.pk}", role="admin")
    assert AuditEntry.objects.count() == before
