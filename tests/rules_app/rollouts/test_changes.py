"""A share is part of a rule's version: every change shows it, and none drops it."""

from io import StringIO

from django.core.management import call_command

from rules_app.models import Rule
from rules_app.rules import merging
from tests.support.clients import Api, form_values


def test_a_draft_is_rolled_out_from_its_page_in_one_audited_version(api, pages, report):
    rule = api.post("/rules", text="Be brief.", status="draft")
    url = f"/rules/{rule['id']}"
    assert api.refused("GET", f"{url}/rollout") == (404, f"Rule {rule['id']} has never been in a rollout.")
    report()
    assert "runs of writer came with no receipt" in pages.read(f"{url}/rollout")
    assert "20% will read it" in pages.submit(f"{url}/rollout", share=20, version=1).text
    changes = {each["label"]: each["after"] for each in api.items(f"{url}/differences?earlier=1")}
    assert changes == {"Status": "Active", "Given to": "20% of tasks"}
    assert api.items("/audit")[0]["action"] == "rule.rolled out"
    assert pages.submit(f"{url}/rollout", share=30, version=1).status_code == 409
    assert Api("agent").refused("POST", f"{url}/rollout", share=100)[0] == 403
    pages.submit(f"{url}/rollout/all?base=2")
    reverted = api.post(f"{url}/revert", version=2)
    assert [(each["before"], each["after"]) for each in reverted["changes"]] == [
        ("All tasks", "20% of tasks")
    ]


def test_editing_retiring_and_restoring_keep_the_share(api, pages, rule, compared):
    url = f"/rules/{rule['id']}"
    pages.submit(
        f"{url}/edit", **form_values(pages.client.get(f"{url}/edit")) | {"category": "Style", "tags": ""}
    )
    api.post(f"{url}/retire")
    assert compared()["ended_at"]
    assert api.refused("POST", f"{url}/rollout", share=10)[0] == 409
    restored = api.post(f"{url}/restore")
    assert (restored["category"], restored["share"], compared()["ended_at"]) == ("Style", 50, None)


def test_a_merge_takes_the_larger_share_and_shows_it(api, pages, rule):
    other = api.post("/rules", text="Use no hashtags.", share=20)
    kept, gone = Rule.objects.order_by("-pk")
    assert merging.merged(kept, gone, gone.text)["share"] == 50
    preview = pages.submit(f"/rules/{other['id']}/merge/{rule['id']}/preview", text=gone.text).text
    assert "20% of tasks" in preview
    assert "50% of tasks" in preview


def test_an_export_leaves_it_out_and_says_so(api, pages, rule, capsys, monkeypatch):
    monkeypatch.setattr("thrice.management.base.migrate", lambda: None)
    api.post("/rules", text="Be brief.")
    said = f"a file cannot hold a share: rule {rule['id']} (50% of tasks)."
    exported, printed = api.send("GET", "/rules/export"), StringIO()
    call_command("export", "rules", stdout=printed)
    for text in (exported.text, printed.getvalue()):
        assert "Be brief." in text
        assert "hashtags" not in text
    for where in (exported["Thrice-Warning"], capsys.readouterr().err, pages.read("/rules/export")):
        assert said in where


def test_a_sync_says_so_too_and_an_older_file_does_not_lift_the_share(api, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("thrice.management.base.migrate", lambda: None)
    rule = api.post("/rules", text="Be brief.")
    call_command("sync", str(tmp_path))
    file = tmp_path / "memory/learned-rules.md"
    file.write_text(file.read_text().replace("Be brief.", "Be very brief."))
    api.post(f"/rules/{rule['id']}/rollout", share=30)
    call_command("sync", str(tmp_path))
    assert "cannot hold a share" in "".join(capsys.readouterr())
    assert "brief" not in file.read_text()
    [item] = api.items("/inbox?kind=draft")
    api.post(f"/inbox/items/{item['key']}/decide", action="approve")
    saved = api.get(f"/rules/{rule['id']}")
    assert (saved["text"], saved["share"]) == ("Be very brief.", 30)


def test_a_pattern_is_approved_into_a_rollout(api, pages, report, group):
    for number in range(3):
        run = report(f"Post {number}")
        api.post(f"/runs/{run['id']}/corrections", note="Never use exclamation marks in a post.")
    [pattern] = group()
    assert 'name="share"' in pages.read(f"/inbox?item=pattern-{pattern['id']}")
    decision = api.post(f"/inbox/items/pattern-{pattern['id']}/decide", action="approve", share=25)
    assert "active for 25% of tasks" in decision["summary"]
    api.post(f"/inbox/decisions/{decision['id']}/undo")
    assert api.post(f"/patterns/{pattern['id']}/approve", share=10)["share"] == 10
