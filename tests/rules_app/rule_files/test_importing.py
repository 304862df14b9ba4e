import base64
import html
import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from tests.support.clients import Api, Pages
from tests.support.threads import together

FILE = (
    "---\nglobs: *.md\n---\n## Tone\n- [2026-02-10] Never use hashtags.\n- Source: a review\n"
    "## Money\n- Refund limit is 80 euros.\n## Tone\n- never use  hashtags\n- <b>Quote</b> prices with tax.\n"
)
PROSE = "---\nname: Tea Policy\ndescription: Brewing.\n---\n\n# Tea\n\nAlways warm the pot.\n"


def saved(api, query=""):
    return api.items(f"/rules?limit=500{query}")[::-1]


def resubmit(pages, preview, **fields):
    """Sends the preview's form back as a browser would."""
    hidden = re.findall(
        r'type="hidden" name="(text|name|agent|dates|previewed)" value="([^"]*)"', preview.text
    )
    kept = {name: html.unescape(value).replace("\n", "\r\n") for name, value in hidden}
    ticked = re.findall(r'name="rows" value="(\d+)" checked', preview.text)
    return pages.submit("/rules/import", **kept | {"rows": ticked} | fields)


def test_a_dry_run_shows_skips_duplicates_and_conflicts_and_saves_nothing(api):
    limit = api.post("/rules", text="Refund limit is 50 euros.")
    answer = api.post("/rules/import", content=FILE, dry_run=True)
    first, refund, again, _ = answer["rules"]
    assert (first["date"], first["category"], first["globs"], first["id"]) == (
        "2026-02-10",
        "Tone",
        ["*.md"],
        None,
    )
    assert [(each["rule_id"], each["reason"][:18]) for each in refund["conflicts"]] == [
        (limit["id"], "The numbers differ")
    ]
    assert again["duplicate"]["line"] == first["line"] == 5
    assert answer["skipped"] == [{"line": 6, "text": "Source: a review", "reason": "Metadata"}]
    assert (answer["imported"], len(saved(api))) == (0, 1)


def test_a_conflict_is_found_inside_a_long_rule(api):
    api.post("/rules", text="Refund limit is 50 euros.")
    content = "- " + "Greet the customer by name. " * 10 + "Refund limit is 80 euros."
    assert len(api.post("/rules/import", content=content, dry_run=True)["rules"][0]["conflicts"]) == 1


def test_importing_saves_once_and_is_audited(api):
    encoded = base64.b64encode(FILE.encode("utf-16")).decode()
    assert api.post("/rules/import", content_base64=encoded, name="a.mdc", agent="writer")["imported"] == 3
    rule = saved(api)[0]
    assert [rule[name] for name in ("date", "agent", "globs", "status")] == [
        "2026-02-10",
        "writer",
        ["*.md"],
        "active",
    ]
    assert api.post("/rules/import", content=FILE, agent="writer")["imported"] == 0
    assert [each["action"] for each in api.items("/audit?q=rules.imported")] == ["rules.imported"]
    assert "a.mdc" not in str(api.items("/audit"))
    assert api.post("/rules/import", content=FILE, agent="editor", status="draft")["imported"] == 3
    assert len(saved(api, "&status=draft")) == 3


def test_importing_again_brings_back_no_retired_or_reworded_rule(api):
    first, second, *_ = api.post("/rules/import", content=FILE)["rules"]
    api.post(f"/rules/{first['id']}/retire")
    api.patch(f"/rules/{second['id']}", text="Refund limit is 90 euros.")
    again = api.post("/rules/import", content=FILE)
    assert again["imported"] == 0
    assert [row["duplicate"]["reason"] for row in again["rules"][:2]] == ["retired", "changed since"]


def test_a_rule_that_cannot_be_saved_is_skipped_and_the_rest_are_kept(api):
    records = [
        {"text": "x" * 4001},
        {"text": "A.", "agent": "No Slug"},
        {"text": "B.", "check": {"kind": "?"}},
        7,
        "C.",
    ]
    answer = api.post("/rules/import", content=json.dumps(records))
    assert [each["line"] for each in answer["skipped"]] == [1, 2, 3, 4]
    assert [rule["text"] for rule in saved(api)] == ["C."]
    assert api.refused("POST", "/rules/import")[0] == 422
    assert (
        api.refused("POST", "/rules/import", content_base64="é")[1] == "content_base64: This is not base64."
    )


@pytest.mark.parametrize(
    "to", ["learned-rules.md", "AGENTS.md", "CLAUDE.md", "mdc", "copilot", "json", "csv"]
)
def test_an_export_holds_the_rules_in_force_and_imports_as_they_were(api, to):
    when = 'args.channel == "x" ||\n  args.note.matches("-->|\\\\bé")'
    check = {"kind": "max_chars", "value": 280, "tools": ["post", "reply"], "argument": "text", "when": when}
    rule = api.post(
        "/rules", text="Be brief:\n\n- 280.", agent="writer", tags=["x"], check=check, enforce=True
    )
    api.post("/rules", text="A draft.", status="draft")
    api.post("/rules", text="Expired.", expires_on="2020-01-01")
    api.post("/rules", text="Another agent's.", agent="editor")
    content = Api("agent", agent="writer").send("GET", f"/rules/export?format={to}").text
    api.patch(f"/rules/{rule['id']}", agent="gone")
    renamed = content.replace("writer", "heir")
    (row,) = api.post("/rules/import", content=renamed)["rules"]
    imported = api.get(f"/rules/{row['id']}")
    (warning,) = imported["warnings"]
    assert "No agent named heir" in warning
    assert imported == rule | {"id": row["id"], "agent": "heir", "warnings": [warning]}


def test_the_page_previews_and_then_saves_what_is_ticked(api, pages):
    api.post("/rules", text="Refund limit is 50 euros.")
    preview = pages.submit("/rules/import", file=SimpleUploadedFile("a.mdc", FILE.encode("utf-16")))
    for shown in ("The numbers differ", "Same as line 5", "Source: a review", "&lt;b&gt;Quote"):
        assert shown in preview.text
    assert len(saved(api)) == 1
    assert "Tick at least one" in resubmit(pages, preview, save="active", rows=[]).text
    for _ in range(2):
        done = resubmit(pages, preview, save="active", rows=["0", "2", "3"], form_key="once")
    assert "saved once" in done.text
    assert [rule["text"] for rule in saved(api)[1:]] == [
        "Never use hashtags.",
        "<b>Quote</b> prices with tax.",
    ]
    decision = re.search(r"/inbox/decisions/\d+/undo", pages.read("/inbox/decisions"))[0]
    pages.submit(decision)
    assert len(saved(api, "&status=active")) == 1


def test_the_page_asks_which_way_round_a_date_is(api, pages):
    preview = pages.submit("/rules/import", text="- [03/04/2026] Sign it.")
    assert "ambiguous" in preview.text
    resubmit(pages, resubmit(pages, preview, reorder="month-first"), save="draft")
    assert [(rule["date"], rule["status"]) for rule in saved(api)] == [("2026-03-04", "draft")]


def test_prose_is_offered_as_a_playbook_to_an_admin(api, pages):
    preview = pages.submit("/rules/import", text=PROSE)
    assert 'name="slug" value="tea-policy"' in preview.text
    resubmit(pages, preview, save="playbook", slug="tea")
    assert (api.get("/playbooks/tea")["body"], saved(api)) == ("# Tea\n\nAlways warm the pot.\n", [])
    assert "already exists" in resubmit(pages, preview, save="playbook", slug="tea").text
    assert resubmit(Pages("reviewer"), preview, save="playbook", slug="other").status_code == 403
    assert Api("reviewer").refused("POST", "/rules/import", content=PROSE, playbook="other")[0] == 403


def test_the_export_page_shows_and_downloads(api, pages):
    assert "No active rules" in pages.read("/rules/export")
    api.post("/rules", text="=Sign it.")
    assert "alwaysApply: true" in pages.read("/rules/export?format=mdc")
    download = pages.client.get("/rules/export/download?format=csv")
    assert download["Content-Disposition"] == 'attachment; filename="rules.csv"'
    assert download.content.startswith(b"\xef\xbb\xbftext,")
    assert api.refused("GET", "/rules/export?format=pdf")[0] == 422


def test_the_commands(api, tmp_path, capsys, monkeypatch):
    def run(*arguments):
        call_command(*map(str, arguments))
        return capsys.readouterr()

    monkeypatch.setattr("thrice.management.base.migrate", lambda: None)
    path = tmp_path / "a.mdc"
    path.write_text(FILE + "- [03/04/2026] Sign it.")
    out, err = run("import", "rules", path, "--dry-run", "--json")
    assert json.loads(out)[0] == {
        "text": "Never use hashtags.",
        "category": "Tone",
        "date": "2026-02-10",
        "globs": ["*.md"],
    }
    assert "ambiguous" in err
    assert saved(api) == []
    assert run("import", "rules", path, "--dates", "day-first").out == "Imported 4 rules from a.mdc.\n"
    assert "- [2026-04-03] Sign it.\n" in run("export", "rules").out
    run("export", "rules", "--into", tmp_path / "new" / "rules.json")
    assert len(json.loads((tmp_path / "new" / "rules.json").read_text())) == 4
    path.write_text("@AGENTS.md\n")
    for file, message in ((path, "No rules were found"), (tmp_path / "missing", "cannot be read")):
        with pytest.raises(SystemExit, match=message):
            run("import", "rules", file)


def test_a_file_that_is_sent_twice_at_once_is_imported_once(transactional_db):
    senders = [(Api("admin"),), (Api("reviewer"),)]
    answers = together(lambda api: api.post("/rules/import", content=FILE), senders)
    assert sorted(answer["imported"] for answer in answers) == [0, 3]
    assert len(saved(*senders[0])) == 3
