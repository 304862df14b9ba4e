"""The review model's no takes a point away, and its yes adds none."""

import pytest

from rules_app.review_model import vetoes
from tests.rules_app.patterns.review_model import ReviewModel

NOTES = [
    "Never use hashtags in a post.",
    "Do not use hashtags in any post.",
    "Avoid hashtags in posts.",
]
ODD = "Never use long hashtags in a post."


@pytest.fixture
def review(api, review_model, model, group, no_backoff):
    review = ReviewModel(api, model, group)
    review.same = lambda note, others: any((note == ODD) == (other == ODD) for other in others)
    return review


def vetoed(review):
    return [note for note, unsure in review.evidence("unsure").items() if unsure == "vetoed"]


def test_a_no_takes_a_point_away_until_a_reviewer_counts_it(api, pages, review, group):
    for note in (*NOTES[:2], ODD):
        review.correct(note)
    assert group()[0]["status"] == "ready"
    [pattern] = review.settle()
    path = f"/patterns/{pattern['id']}"
    assert (pattern["status"], pattern["data_points"], vetoed(review)) == ("gathering", 2, [ODD])
    assert "takes this for another lesson" in pages.read(path)
    assert api.refused("POST", f"{path}/approve")[0] == 409
    assert ODD not in review.drafted[-1]
    api.post(f"{path}/move", evidence=[review.evidence("id")[ODD]], target=pattern["id"], opposes=False)
    assert [pattern["status"] for pattern in review.settle()] == ["ready"]


@pytest.mark.parametrize("answer", [True, None, "perhaps"])
def test_anything_but_a_no_changes_nothing(review, group, answer):
    review.same = lambda note, others: answer
    for note in (*NOTES[:2], "Käytä hashtags post.", "Quote prices in euros."):
        review.correct(note)
    before = group(), review.evidence("unsure")
    assert (review.settle(), review.evidence("unsure")) == before
    assert review.checked


def test_a_note_is_never_judged_by_itself_or_by_the_draft(review):
    review.rule = "Leave hashtags out."
    review.correct(NOTES[0])
    review.settle()
    assert review.checked == []
    review.correct(NOTES[1])
    review.settle()
    assert review.checked == [(NOTES[1], [NOTES[0]])]


@pytest.mark.parametrize("one_by_one", [False, True])
def test_an_odd_first_note_does_not_veto_the_others(review, one_by_one):
    for note in (ODD, *NOTES):
        review.correct(note)
        if one_by_one:
            review.settle()
    [pattern] = review.settle()
    assert (pattern["data_points"], vetoed(review)) == (3, [ODD])


def test_a_model_that_always_says_no_leaves_one_point(review):
    review.same = lambda note, others: False
    for note in (ODD, *NOTES):
        review.correct(note)
    assert [pattern["data_points"] for pattern in review.settle()] == [1]


def test_a_retry_does_not_count_in_place_of_a_vetoed_note(review):
    review.correct(NOTES[0])
    review.correct(NOTES[1])
    review.correct(ODD, task="retried")
    review.correct(ODD, task="retried")
    review.same = lambda note, others: note != ODD
    assert [pattern["data_points"] for pattern in review.settle()] == [2]


def test_what_a_person_placed_or_decided_is_not_asked_about(api, review, group):
    review.correct(NOTES[0])
    [pattern] = group()
    review.correct(ODD, pattern=pattern["id"])
    review.settle()
    review.correct(NOTES[1])
    group()
    api.post(f"/patterns/{pattern['id']}/approve")
    review.settle()
    assert review.checked == []


def test_a_note_in_the_same_words_is_not_asked_about(review):
    for _ in range(3):
        review.correct(NOTES[0])
    assert (review.settle()[0]["data_points"], review.checked) == (3, [])


def test_only_a_patterns_first_points_are_asked_about(review, monkeypatch):
    monkeypatch.setattr(vetoes, "MOST_CHECKED", 3)
    for note in (*NOTES, ODD):
        review.correct(note)
    assert review.settle()[0]["data_points"] == 4
    assert sorted(note for note, _ in review.checked) == sorted(NOTES)


@pytest.mark.parametrize("change", ["confirm", "approve", "edit"])
def test_a_person_who_acts_while_the_model_thinks_is_not_overruled(api, review, group, monkeypatch, change):
    *_, odd = [review.correct(note) for note in (*NOTES[:2], ODD)]
    pattern = group()[0]["id"]

    def act():
        if change == "confirm":
            api.post(f"/patterns/{pattern}/move", evidence=[review.evidence("id")[ODD]], target=pattern)
        elif change == "approve":
            api.post(f"/patterns/{pattern}/approve")
        else:
            api.patch(f"/corrections/{odd['id']}", note=NOTES[2], revision=odd["revision"])
            group()

    review.while_it_thinks(monkeypatch, f'New: "{ODD}"', act)
    assert (review.settle()[0]["data_points"], vetoed(review)) == (3, [])
