"""Editing and withdrawing a saved correction."""

import pytest

from agents_app.memory import notes
from rules_app.rules import examples
from tests.support.clients import Api, Pages

NOTE, OTHER = "Never use hashtags.", "Check the refund policy first."


@pytest.fixture
def correct(api, report):
    def correct(task="a", note=NOTE, by=api, **fields):
        return by.post(f"/runs/{report(task)['id']}/corrections", note=note, **fields)

    return correct


@pytest.fixture
def read(api):
    return lambda correction: api.items(f"/runs/{correction['run_id']}/corrections")[0]


@pytest.fixture(params=["page", "API"])
def change(request, api, pages):
    """Edits or withdraws a correction, and returns what the reviewer is told."""

    def change(action, correction, **fields):
        if action == "edit":
            fields = {"revision": correction["revision"], "note": correction["note"]} | fields
        if request.param == "API":
            method, tail = ("PATCH", "") if action == "edit" else ("POST", "/withdraw")
            return api.send(method, f"/corrections/{correction['id']}{tail}", fields or None).text
        if "pattern" in fields:
            fields["same_as"] = f"pattern:{fields.pop('pattern')}"
        return pages.submit(f"/runs/corrections/{correction['id']}/{action}", **fields).text

    return change


def shown(correction):
    return [example.output for example in examples.standing([correction["rule_id"]])]


def test_an_edited_note_is_grouped_again(correct, change, group):
    correct("a")
    second = correct("b")
    assert [pattern["data_points"] for pattern in group()] == [2]
    assert "in no pattern yet" in change("edit", second, note=OTHER)
    assert [(pattern["text"], pattern["data_points"]) for pattern in group()] == [(NOTE, 1), (OTHER, 1)]


def test_mending_a_typo_keeps_the_point_of_an_approved_pattern(api, correct, change, group):
    correct("a", note="Never use hashtags in a post.")
    correct("b", note="Never use hashtags in a post.")
    last = correct("c", note="Never use hashtags in a psot.")
    [pattern] = group()
    api.post(f"/patterns/{pattern['id']}/approve")
    change("edit", last, note="Never use hashtags in a post.")
    assert api.get(f"/patterns/{pattern['id']}")["data_points"] == 3


@pytest.mark.parametrize(
    ("note", "edited"),
    [("Use hashtags in a post.", "Never use hashtags in a post."), ("Używaj emoji.", "Nie używaj emoji.")],
)
def test_an_edit_that_turns_a_note_round_takes_its_point_away(api, correct, change, group, note, edited):
    last = [correct(task, note=note) for task in "abc"][-1]
    [pattern] = group()
    change("edit", last, note=edited)
    assert api.get(f"/patterns/{pattern['id']}")["data_points"] == 2
    assert group()[0]["data_points"] == 2


def test_rewording_a_lone_note_keeps_its_pattern_and_the_comments(api, pages, correct, change, group):
    only = correct()
    [pattern] = group()
    api.post(f"/inbox/items/pattern-{pattern['id']}/comments", text="Ask the brand team.")
    change("edit", only, note=OTHER)
    assert [(each["id"], each["text"]) for each in group()] == [(pattern["id"], OTHER)]
    assert "Ask the brand team." in pages.read(f"/patterns/{pattern['id']}")


@pytest.mark.parametrize("alone", [True, False])
def test_an_edit_can_keep_its_pattern(correct, change, group, alone):
    first = correct("a", pattern="new")
    if not alone:
        correct("b", pattern=first["pattern_id"])
    assert "Correction updated" in change("edit", first, note="No hashtags.", pattern=first["pattern_id"])
    assert [pattern["data_points"] for pattern in group()] == [1 if alone else 2]


def test_a_stale_edit_is_refused_and_a_repeated_one_is_harmless(api, correct, change, read):
    first = correct()
    change("edit", first, note=OTHER)
    assert "Nothing was changed" in change("edit", first, note=OTHER)
    assert "edited after you opened it" in change("edit", first, note="Sign as Acme.")
    assert (read(first)["note"], len(api.items("/audit?q=correction.edited"))) == (OTHER, 1)


def test_a_stale_page_shows_both_texts_and_can_then_be_saved(api, pages, correct):
    first = correct()
    newer = api.patch(f"/corrections/{first['id']}", revision=first["revision"], note=OTHER)
    page = pages.submit(f"/runs/corrections/{first['id']}/edit", revision=first["revision"], note="Mine.")
    assert page.status_code == 409
    assert all(part in page.text for part in (OTHER, "Mine.</textarea>", newer["revision"]))


def test_an_edit_cannot_empty_a_correction(correct, change):
    assert "or else withdraw" in change("edit", correct(), note="")


def test_the_example_follows_an_edit_and_the_rule_does_not(correct, change, read, active):
    first = correct(corrected_output="One.", make_rule=True, keep_example=True)
    said = change("edit", first, note=OTHER, corrected_output="Two.")
    assert ("keeps its wording" in said, "waits in the inbox" in said) == (True, True)
    assert (shown(first), active()) == (["Two."], [NOTE])
    assert "is dropped" in change("edit", read(first), corrected_output="A post.")
    assert (shown(first), read(first)["corrected_output"]) == ([], None)


def test_an_example_that_a_reviewer_reworded_is_not_replaced(pages, correct, change):
    first = correct(corrected_output="Hello Ann.", make_rule=True)
    example = examples.standing([first["rule_id"]]).get()
    pages.submit(f"/rules/examples/{example.pk}", task="a", output="Hello.")
    assert "stays as it is" in change("edit", first, corrected_output="Hi Ann.")
    assert shown(first) == ["Hello."]


def test_an_edited_note_is_compared_with_the_rules_again(api, pages, correct, change, group):
    api.post("/rules", text=NOTE)
    first = correct()
    group()
    assert "This happened again" in pages.read(f"/runs/{first['run_id']}")
    assert "compared with the rules again" in change("edit", first, note=OTHER)
    group()
    assert "This happened again" not in pages.read(f"/runs/{first['run_id']}")


def test_a_withdrawn_correction_counts_for_nothing(api, agent, correct, change, group, read):
    made = [correct(task) for task in "abc"]
    [pattern] = group()
    assert f"no longer counts in pattern {pattern['id']}" in change("withdraw", made[0])
    assert [(each["status"], each["data_points"]) for each in group()] == [("gathering", 2)]
    assert notes.standing("writer").filter(correction__isnull=False).count() == 2
    assert "already withdrawn" in change("withdraw", made[0])
    assert "was withdrawn" in change("edit", made[0], note=OTHER)
    assert (read(made[0])["withdrawn"], len(api.items("/audit?q=correction.withdrawn"))) == (True, 1)


@pytest.mark.parametrize(
    ("asked", "said", "left"), [({}, "stays active", [NOTE]), ({"retire_rule": True}, "is retired", [])]
)
def test_withdrawing_retires_the_rule_only_when_asked(correct, change, active, asked, said, left):
    first = correct(corrected_output="One.", make_rule=True)
    assert said in change("withdraw", first, **asked)
    assert (active(), shown(first)) == (left, [])


def test_another_reviewer_may_withdraw_but_not_reword(correct):
    first, reviewer = correct(), Api("reviewer")
    path = f"/corrections/{first['id']}"
    assert reviewer.refused("PATCH", path, revision=first["revision"], note=OTHER)[0] == 403
    assert Pages("reviewer").client.get(f"/runs{path}/edit").status_code == 403
    assert reviewer.post(f"{path}/withdraw")["withdrawn"]


def test_an_agents_token_alters_only_its_own_corrections(correct):
    bot, namesake = Api("agent"), Api("reviewer")
    namesake.token.name = "agent"
    namesake.token.save()
    theirs, own = correct("a", by=namesake), correct("b", by=bot)
    assert theirs["author"] == own["author"]
    assert (
        bot.refused("PATCH", f"/corrections/{theirs['id']}", revision=theirs["revision"], note=OTHER)[0]
        == 403
    )
    assert bot.refused("POST", f"/corrections/{theirs['id']}/withdraw")[0] == 403
    assert Api("agent", "other").refused("POST", f"/corrections/{own['id']}/withdraw")[0] == 403
    assert bot.patch(f"/corrections/{own['id']}", revision=own["revision"], note=OTHER)["note"] == OTHER
    assert bot.post(f"/corrections/{own['id']}/withdraw")["withdrawn"]
