"""Only an instruction is offered as a rule."""

import pytest

DESCRIPTION = "At step 15, the assistant incorrectly counted the t-shirts"
RULE = "Count only the items in stock."
EDIT = "Your code is MZDDS4."
PAGES = pytest.mark.parametrize("entry_point", ["run page", "inbox page"], indirect=True)


@pytest.mark.parametrize(
    ("typed", "draft"),
    [
        ({"note": DESCRIPTION}, ""),
        ({"corrected_output": EDIT}, ""),
        ({"note": f"{DESCRIPTION}. {RULE}"}, RULE),
    ],
)
def test_the_draft_is_the_notes_instruction_or_nothing(api, pages, report, typed, draft):
    path = f"/runs/{report()['id']}"
    assert f'data-draft="{draft}"' in pages.submit(f"{path}/correct/preview", **typed).text
    correction = api.post(f"{path}/corrections", **typed)
    assert api.get(f"/corrections/{correction['id']}/draft")["text"] == draft


@PAGES
def test_asking_for_a_rule_of_a_description_asks_for_its_wording_and_loses_nothing(entry_point, active):
    page = entry_point.correct(DESCRIPTION, make_rule=True, corrected_output=EDIT, category="Counting")
    for kept in ("A rule needs words", f"{DESCRIPTION}</textarea>", f"{EDIT}</textarea>", 'value="Counting"'):
        assert kept in page
    assert (entry_point.saved, active()) == (None, [])


def test_an_edit_with_no_note_makes_no_rule(entry_point, active):
    assert "A rule needs words" in entry_point.correct(make_rule=True, corrected_output=EDIT)
    assert active() == []


@pytest.mark.parametrize("note", [DESCRIPTION, ""])
def test_a_rule_can_be_worded_apart_from_its_note(entry_point, active, note):
    entry_point.correct(note, make_rule=True, text=RULE, corrected_output=EDIT)
    assert (entry_point.saved["note"], active()) == (note, [RULE])


@pytest.mark.parametrize(("note", "rules"), [(DESCRIPTION, []), (RULE, [RULE])])
def test_an_untouched_box_makes_a_rule_only_of_an_instruction(api, pages, report, active, note, rules):
    path = f"/runs/{report()['id']}"
    pages.submit(f"{path}/correct", note=note, make_rule="auto")
    assert (len(api.items(f"{path}/corrections")), active()) == (1, rules)


def test_the_api_still_makes_a_rule_of_a_note_as_it_is_given(api, report, active):
    api.post(f"/runs/{report()['id']}/corrections", note=DESCRIPTION, make_rule=True)
    assert active() == [DESCRIPTION]


def test_promoting_a_description_asks_for_the_wording(api, pages, report, active):
    pk = api.post(f"/runs/{report()['id']}/corrections", note=DESCRIPTION)["id"]
    assert "holds no general instruction" in pages.read(f"/runs/corrections/{pk}/rule")
    assert "A rule needs words" in pages.submit(f"/runs/corrections/{pk}/rule", agent="writer").text
    assert api.refused("POST", f"/corrections/{pk}/rule")[0] == 422
    api.post(f"/corrections/{pk}/rule", text=RULE)
    assert active() == [RULE]


def test_promoting_makes_no_duplicate(api, pages, report, active):
    rule = api.post("/rules", text=RULE)["id"]
    first, second = (api.post(f"/runs/{report(task)['id']}/corrections", note=RULE)["id"] for task in "ab")
    assert api.post(f"/corrections/{first}/rule")["id"] == rule
    assert "already says this" in pages.submit(f"/runs/corrections/{second}/rule", text=RULE).text
    assert active() == [RULE]


def test_a_correction_of_a_run_that_someone_has_just_reviewed_can_still_be_saved(api, pages, report):
    run = report(score=0)["id"]
    api.post(f"/runs/{run}/verdict", good=False)
    page = pages.submit(f"/inbox/items/failed-{run}/decide", action="correct", note=RULE).text
    for part in ("already reviewed", f"{RULE}</textarea>", f'action="/runs/{run}/correct"'):
        assert part in page
