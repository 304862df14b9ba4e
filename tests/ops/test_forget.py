import html
import json
import re
import zlib

import pytest
from django.db import connection, models
from django.test.utils import isolate_apps

from runs_app.models import Run, Step
from tests.runs_app import spans
from tests.support.clients import Api, Pages
from tests.support.storage import holding
from thrice.ops.erasure import columns

NAME = "Odile Quillfeather"


def search(api, *terms):
    return {place["id"]: place for place in api.post("/forget/search", terms=terms)["places"]}


def forget(api, *terms):
    certain = [place["id"] for place in search(api, *terms).values() if place["certain"]]
    return api.post("/forget", terms=terms, places=certain)


def test_only_the_ticked_places_lose_it(api, report):
    ticked, spared = (report(f"Refund {name}.") for name in (NAME, NAME.upper()))
    report("Refund Bo.")
    found = search(api, NAME.lower())
    assert list(found) == [f"run-{ticked['id']}", f"run-{spared['id']}"]
    assert found[f"run-{ticked['id']}"]["excerpts"][0] == {"where": "Task", "text": f"Refund {NAME}."}

    answer = api.post("/forget", terms=[NAME], places=[f"run-{ticked['id']}"])

    assert answer["removed"] == [f"run-{ticked['id']}"]
    assert [place["id"] for place in answer["left"]["places"]] == [f"run-{spared['id']}"]
    assert api.get(f"/runs/{ticked['id']}")["task"] == "Refund [erased]."
    assert [run["id"] for run in api.items("/runs?q=quillfeather")] == [spared["id"]]


def test_a_first_name_goes_only_where_the_full_name_stands_beside_it(api, report):
    hers = report(f"I am {NAME}.", output="Dear Odile, done.")
    other = report("I am Odile Smith.")
    answer = forget(api, NAME)
    assert api.get(f"/runs/{hers['id']}")["output"] == "Dear [erased], done."
    assert api.get(f"/runs/{other['id']}")["task"] == "I am Odile Smith."
    assert [place["id"] for place in answer["left"]["places"]] == [f"run-{other['id']}-possible"]


def test_it_goes_from_every_version_and_title_and_an_older_edit_is_refused(api, agent):
    check = {"kind": "forbid_regex", "value": f"{NAME}|free of charge"}
    rule = api.post("/rules", text=f"Never name {NAME}.", check=check, enforce=True, category=NAME)
    api.patch(f"/rules/{rule['id']}", text=f"Do not name {NAME}.")
    api.put("/playbooks/voice", body=f"# {NAME}\nBe warm.")
    api.put("/playbooks/voice", body="Be warm.")
    api.put("/documents/odile-quillfeather", body=f"{NAME} likes tea.")

    assert forget(api, NAME)["left"]["places"] == []

    assert holding("quillfeather") == set()
    assert api.refused("PATCH", f"/rules/{rule['id']}", text=f"Greet {NAME}.", base_version=2)[0] == 409
    assert "Do not name [erased]." in api.get("/agents/writer/context")["prompt"]
    assert api.post("/agents/writer/check", answer="A sound answer.")["ok"]
    assert not api.post("/agents/writer/check", answer="It is free of charge.")["ok"]
    [document] = api.items("/documents")
    path = f"/documents/{document['slug']}"
    assert api.get(path)["body"] == "[erased] likes tea."
    assert api.refused("PUT", path, body=NAME, base_version=1)[0] == 409


def test_runs_that_shared_a_key_still_do_and_two_people_stay_apart(api, report):
    for key in ("quillfeather", "quillfeather", "ravensworth"):
        report("Refund it.", task_key=key, tags=[f"for-{key}"])
    forget(api, "Quillfeather", "Ravensworth")
    first, again, other = Run.objects.order_by("pk").values_list("task_key", "tags")
    assert first == again
    assert (first[0] != other[0], first[1] != other[1]) == (True, True)
    assert holding("quillfeather") | holding("ravensworth") == set()


def test_a_call_stays_json_without_a_number_or_an_escaped_name(api, report):
    arguments = json.dumps({"account": 90817263, "name": "Zoë Müller", "count": 2})
    call = {"id": "a", "type": "function", "function": {"name": "look", "arguments": arguments}}
    report("Look it up.", messages=[{"role": "assistant", "content": None, "tool_calls": [call]}])
    forget(api, "90817263", "ZOË MÜLLER")
    [stored] = Step.objects.get(data__has_key="calls").data["calls"]
    account, name, count = json.loads(stored["arguments"]).values()
    assert (account[:7], name[:7], count) == ("erased-", "erased-", 2)


def test_a_name_that_is_also_one_of_thrices_words_leaves_settings_alone(api, report):
    rule = api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 280})
    run = report("Greet Max.")
    forget(api, "Max")
    assert api.get(f"/runs/{run['id']}")["task"] == "Greet [erased]."
    status, detail = api.refused("POST", "/forget", terms=["Max"], places=[f"rule-{rule['id']}-possible"])
    assert (status, f"rule {rule['id']} cannot do without it" in detail) == (409, True)
    assert api.get(f"/rules/{rule['id']}")["check"]["kind"] == "max_chars"


@pytest.mark.parametrize("user", ["u-1042", "7", "Ольга"])
def test_a_users_runs_are_erased_whole_and_their_details_are_searched_for(api, report, user):
    hers = report("My email is odile@example.org, and I need insulin.", user=user)
    other = report("Call about order 5.", user=f"{user}1")
    document = api.put("/documents/customers", body="Write to odile@example.org.")

    answer = forget(api, user.upper())

    assert answer["runs"] == [hers["id"]]
    assert holding("insulin") == set()
    assert api.get(f"/runs/{other['id']}")["user"] == f"{user}1"
    left = [place["title"] for place in answer["left"]["places"] if place["certain"]]
    assert left == [f"Document {document['slug']}"]
    forget(api, *answer["left"]["terms"])
    assert holding("odile") == set()


def test_a_late_span_does_not_bring_it_back(api):
    called = spans.model([spans.says("user", f"I am {NAME}.")], spans.says("assistant", "Noted."))
    spans.send(api, [spans.span(2, 1, called)])
    forget(api, NAME)
    spans.send(api, [spans.span(1, 0, spans.agent("writer"))])
    assert [run["task"] for run in api.items("/runs")] == ["I am [erased]."]
    assert holding("quillfeather") == set()


def test_a_run_at_work_is_refused_and_nothing_is_removed(api, agent, report):
    ended, queued = report(NAME), api.post("/runs", agent="writer", task=NAME)
    found = search(api, NAME)
    assert "still queued" in found[f"run-{queued['id']}"]["busy"]
    assert api.refused("POST", "/forget", terms=[NAME], places=list(found))[0] == 409
    assert api.get(f"/runs/{ended['id']}")["task"] == NAME


def test_an_excerpt_shows_no_secret_and_the_rest_of_the_text_keeps_it(api, agent, run_task):
    key = "sk-" + "a1B2c3D4" * 4
    run = run_task(f"{NAME} has the key {key}.")
    assert key[:12] not in json.dumps(search(api, NAME))
    forget(api, NAME)
    assert f"{Run._meta.db_table}.task" in holding(key.lower())
    assert api.get(f"/runs/{run['id']}")["task"] == "[erased] has the key [masked]."


@pytest.mark.parametrize("terms", [[], [" "], ["ab"], ["--- ..."], ["x" * 2001]])
def test_a_term_that_would_match_anything_is_refused(api, terms):
    status, detail = api.refused("POST", "/forget/search", terms=terms)
    assert (status, detail.startswith("terms: ")) == (422, True)


@isolate_apps("runs_app")
def test_a_new_model_is_covered_without_being_listed(transactional_db, api, monkeypatch):
    class Postcard(models.Model):
        line = models.CharField(max_length=20)
        text = models.TextField()
        data = models.JSONField()
        packed = models.BinaryField()
        plain = models.BinaryField()

        class Meta:
            app_label = "runs_app"

    known = columns.apps.get_models()
    monkeypatch.setattr(columns.apps, "get_models", lambda: [*known, Postcard])
    with connection.schema_editor() as editor:
        editor.create_model(Postcard)
    try:
        stored = {"line": NAME, "text": NAME, "data": {NAME: [NAME]}, "plain": NAME.encode()}
        Postcard.objects.create(**stored, packed=zlib.compress(NAME.encode()))
        assert len(holding("quillfeather")) == 5
        assert forget(api, NAME)["removed"] == ["postcard"]
        assert holding("quillfeather") == set()
    finally:
        with connection.schema_editor() as editor:
            editor.delete_model(Postcard)


def test_the_page_lists_ticks_and_removes_without_storing_the_name(api, pages, report):
    run = report(f"Refund <b>{NAME}</b>.")
    listed = pages.submit("/people/forget", terms=f"{NAME}\r\n").text
    assert f'value="run-{run["id"]}" checked' in listed
    assert f"&lt;b&gt;<mark>{NAME}</mark>" in listed
    unticked = pages.submit("/people/forget", terms=NAME, remove="1")
    assert (unticked.status_code, "Choose at least one place" in unticked.text) == (422, True)

    done = pages.submit("/people/forget", terms=NAME, remove="1", places=[f"run-{run['id']}"]).text

    assert "Removed from 1 place." in done
    assert "found it nowhere" in done
    assert holding("quillfeather") == set()
    assert [entry["details"]["places"] for entry in api.items("/audit?q=forgot")] == [1]
    assert "Nothing holds it" in pages.submit("/people/forget", terms=NAME).text


def test_erasing_a_run_ends_with_the_search(api, pages, report):
    original = report(f"My name is {NAME}.", task_key="ticket-7731", tags=["vip-quillfeather"])
    api.post(f"/runs/{original['id']}/outcomes", metric="likes", value=3, tags=["by-quillfeather"])
    later = report("Who called?", output=f"It was {NAME}.")
    rule = api.post("/rules", text="Reopen ticket-7731 first.")
    api.patch(f"/rules/{rule['id']}", text="Reopen old tickets first.")

    page = pages.submit(f"/runs/{original['id']}/erase").text

    assert "was erased" in page
    for place in (f"run-{later['id']}", f"rule-{rule['id']}"):
        assert f'name="places" value="{place}">' in page
    assert [outcome["tags"] for outcome in api.items("/outcomes")] == [[]]
    assert api.get(f"/runs/{later['id']}")["output"] == f"It was {NAME}."


def test_the_search_leaves_out_what_other_customers_say_too(api, report):
    for other in ("Bo", "Cy", "Di"):
        report(
            f"I fly from Denver on HAT136, says {other}.",
            output="Is there anything else that I can do for you?",
        )
    record = {"role": "tool", "tool_call_id": "a", "content": '{"first_name": "Odile", "last_name": "Li"}'}
    call = {"id": "a", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    hers = report(
        "I fly from Denver on HAT136.",
        output="Is there anything else that I can do for you?",
        messages=[{"role": "assistant", "content": None, "tool_calls": [call]}, record],
    )
    rule = api.post("/rules", text="Never upgrade Odile Li.")
    left = api.post(f"/runs/{hers['id']}/erase")["left"]
    assert (left["terms"], [place["id"] for place in left["places"]]) == (
        ["Odile Li"],
        [f"rule-{rule['id']}"],
    )


def test_erasing_a_rerun_as_a_new_request_takes_its_original(api, agent, run_task, carry_on):
    original = run_task(f"Refund {NAME}.")
    again = carry_on(api.post(f"/runs/{original['id']}/rerun", new_intent=True))
    answer = api.post(f"/runs/{again['id']}/erase")
    assert (answer["runs"], answer["left"]) == ([original["id"], again["id"]], {"terms": [], "places": []})
    assert holding("quillfeather") == set()


def test_only_an_admin_forgets(db):
    for path in ("/forget/search", "/forget"):
        assert Api("reviewer").refused("POST", path, terms=[NAME])[0] == 403
    assert Pages("operator").submit("/people/forget", terms=NAME).status_code == 403


def test_the_ticked_runs_can_be_erased_whole_and_otherwise_the_page_says_what_stays(api, pages, report):
    edited, whole = (report(f"{NAME} needs {what}.") for what in ("tea", "insulin"))
    page = pages.submit("/people/forget", terms=NAME, remove="1", places=[f"run-{edited['id']}"]).text
    assert "The rest of this run stays" in page
    answer = api.post("/forget", terms=[NAME], places=[f"run-{whole['id']}"], whole_runs=True)
    assert (answer["runs"], holding("insulin")) == ([whole["id"]], set())


def test_reloading_after_an_erasure_searches_again_and_the_run_offers_nothing(api, pages, report):
    run, other = report("My name is Sean O'Brien.", task_key="ticket-7731"), report("Ask Sean O'Brien.")
    api.post(f"/runs/{run['id']}/corrections", note="Be brief.", make_rule=True)
    report(task_key="ticket-7731")
    path = f"/runs/{run['id']}/erase"
    clues = html.unescape(re.search(r'name="clues" value="([^"]*)"', pages.read(path))[1])
    for _ in range(2):
        page = pages.submit(path, clues=clues).text
        assert (f'value="run-{other["id"]}"' in page, "&amp;#x27;" in page) == (True, False)
    page = pages.submit(path).text
    assert ("already erased" in page, "Erase…" in page, "Withdraw" in page) == (True, False, False)
