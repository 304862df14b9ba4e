"""The review model's lesson for each note, in the workspace's language."""

import json

import pytest

from rules_app.review_model import jobs, lessons
from rules_app.review_model.assistant import Assistant
from runs_app.models import Run
from tests.rules_app.patterns.review_model import ReviewModel
from tests.support.clients import Api, Pages
from tests.support.servers import Response

ENGLISH = "Ask for confirmation before cancelling a booking."
GERMAN = "Frage immer nach, bevor du eine Buchung stornierst."
FRENCH = "Demandez l'accord du client avant d'annuler un séjour."
ITALIAN = "Chiedi sempre il permesso prima di disdire una prenotazione."
REPORT = "At step 15, the assistant incorrectly counted the t-shirts."
COUNT = "Count only the items that are available."


@pytest.fixture
def review(api, review_model, model, group, no_backoff):
    return ReviewModel(api, model, group)


def points(patterns):
    return sorted(pattern["data_points"] for pattern in patterns)


def test_one_lesson_in_four_languages_is_one_pattern(review, group):
    for note in (GERMAN, FRENCH, ENGLISH, ITALIAN):
        review.correct(note)
        review.lessons[note] = ENGLISH
    assert points(group()) == [1, 1, 1, 1]
    [pattern] = review.settle()
    assert (pattern["status"], pattern["data_points"], pattern["draft"]) == ("ready", 4, ENGLISH)
    assert review.distilled == [ITALIAN, ENGLISH, FRENCH, GERMAN]
    assert not any(GERMAN in question for question in review.drafted)


def test_a_lesson_settles_the_side_of_a_note_that_could_not_be_read(review, group):
    review.lessons = {
        "Käytä emojeja viesteissä.": "Use emoji in messages.",
        "Käytä aina emojeja viesteissä.": "Always use emoji in messages.",
        "Älä käytä emojeja viesteissä.": "Do not use emoji in messages.",
    }
    for note in review.lessons:
        review.correct(note)
    group()
    assert "unread" in review.evidence("unsure").values()
    [pattern] = review.settle()
    assert (pattern["data_points"], len(pattern["task_keys_against"])) == (2, 1)
    assert set(review.evidence("unsure").values()) == {""}


def test_a_lesson_in_the_notes_own_language_is_a_draft_and_joins_nothing(review, pages):
    review.lessons = dict.fromkeys([REPORT, "The reply had no greeting."], COUNT)
    for note in review.lessons:
        review.correct(note)
    patterns = review.settle()
    assert [(pattern["data_points"], pattern["draft"]) for pattern in patterns] == [(1, COUNT)] * 2
    assert f"The review model’s lesson: {COUNT}" in pages.read(f"/patterns/{patterns[0]['id']}")


def test_only_a_reflection_in_another_language_is_asked_about(review, report):
    review.lessons[GERMAN] = ENGLISH
    for lesson in (ENGLISH, GERMAN):
        report(task_key=lesson, reflections=[lesson])
    assert (points(review.settle()), review.distilled) == ([2], [GERMAN])


def test_what_teaches_nothing_new_is_not_asked_about(api, review, report, group):
    withdrawn, promoted, scripted = map(review.correct, (GERMAN, FRENCH, ITALIAN))
    review.correct("", corrected_output="A longer post.")
    call = {"id": "1", "type": "function", "function": {"name": "book", "arguments": "{}"}}
    failure = {"role": "tool", "tool_call_id": "1", "content": "Error: not enough seats on the flight"}
    report(messages=[{"role": "assistant", "tool_calls": [call]}, failure])
    assert len(group()) == 5
    api.post(f"/corrections/{withdrawn['id']}/withdraw")
    api.post(f"/corrections/{promoted['id']}/rule")
    Run.objects.filter(pk=scripted["run_id"]).update(scripted=True)
    review.settle()
    assert review.distilled == []


@pytest.mark.parametrize(
    ("note", "lesson", "why"),
    [
        (GERMAN, None, "no short lesson"),
        (GERMAN, ["Ask."], "no short lesson"),
        (GERMAN, "Ask first. " * 40, "no short lesson"),
        (GERMAN, "Use the current map for routes.", "repeated an example"),
        (GERMAN, GERMAN, "not in English"),
        (REPORT, REPORT, "no general instruction"),
        (REPORT, "Count the t-shirts again at step 15.", "no general instruction"),
        (REPORT, "Be more careful next time.", "no general instruction"),
        ("It listed only some of the Ada Byron films.", "List all the Ada Byron films.", "no general"),
        ("The mail went to ada@example.com twice.", "Write to ada@example.com only once.", "no general"),
        ("Never use hashtags.", "Use hashtags.", "opposite"),
        ("You used hashtags again.", "Use hashtags.", "opposite"),
        ("Verwende keine Abkürzungen.", "Use abbreviations.", "opposite"),
        ("Indica sempre il prezzo.", "Never state the price.", "opposite"),
    ],
)
def test_a_bad_lesson_is_discarded(note, lesson, why):
    kept, fault = lessons.read(json.dumps({"lesson": lesson}), note, "en")
    assert (kept, why in fault) == ("", True)


@pytest.mark.parametrize(
    ("note", "lesson", "language"),
    [
        ("Der Agent hat Emojis verwendet.", "Do not use emoji.", "en"),
        ("Storniere nie ohne Bestätigung.", "Get confirmation before cancelling.", "en"),
        ("Emoji kullanma.", "Do not use emoji.", "en"),
        ("Always sign as Acme Support.", "Sign every reply as Acme Support.", "en"),
        ("Never use emoji.", "N'utilise jamais d'émojis.", "fr"),
        (ENGLISH, "Pide confirmación antes de cancelar.", "es"),
        (ENGLISH, "Hole vor einer Stornierung die Bestätigung des Kunden ein.", "de"),
    ],
)
def test_a_good_lesson_is_kept(note, lesson, language):
    assert lessons.read(json.dumps({"lesson": lesson}), note, language) == (lesson, "")


@pytest.mark.parametrize("reply", ["Sure!", Response({"error": {"message": "Filtered."}}, 400)])
def test_a_failure_is_shown_and_not_asked_again(review, model, pages, reply):
    model.will(reply)
    run = review.correct(GERMAN)["run_id"]
    assert (points(review.settle()), review.distilled) == ([1], [])
    assert f"no usable lesson for 1 note, most recently on run {run}." in pages.read("/models")


def test_a_model_that_takes_no_temperature_is_asked_without_one(review, model):
    model.will(Response({"error": {"message": "Unsupported value: 'temperature'."}}, 400))
    review.lessons[GERMAN] = ENGLISH
    review.correct(GERMAN)
    review.settle()
    assert [request.body.get("temperature") for request in model.requests[:2]] == [0, None]
    assert review.evidence("distilled") == {GERMAN: ENGLISH}


@pytest.mark.parametrize("change", ["edit", "erase", "language"])
def test_an_answer_to_an_outdated_question_is_dropped(api, review, group, monkeypatch, change):
    review.lessons[GERMAN] = ENGLISH
    saved = review.correct(GERMAN)

    def act():
        if change == "edit":
            api.patch(f"/corrections/{saved['id']}", note=ITALIAN, revision=saved["revision"])
        elif change == "erase":
            api.post(f"/runs/{saved['run_id']}/erase")
        else:
            api.put("/review-model", language="fr")
        group()

    review.while_it_thinks(monkeypatch, GERMAN, act)
    assert ENGLISH not in str(review.settle())
    assert not any(review.evidence("distilled").values())


def test_only_the_latest_notes_are_read(review, report, monkeypatch):
    monkeypatch.setattr(jobs, "LATEST", 2)
    notes = [GERMAN, "Never use hashtags.", "Sign with the team's name.", "Quote prices in euros."]
    for note in notes:
        review.correct(note)
    review.settle()
    assert (review.distilled, len(review.drafted)) == (notes[:1:-1], 2)
    review.correct(FRENCH)
    review.settle()
    assert review.distilled[2:] == [FRENCH]


def test_a_change_of_language_has_notes_distilled_and_drafted_again(api, review, report):
    review.lessons, review.rule = {GERMAN: ENGLISH, ENGLISH: ENGLISH}, "Confirm each cancellation first."
    report(reflections=[GERMAN])
    review.correct(ENGLISH)
    assert [pattern["draft"] for pattern in review.settle()] == [review.rule]
    api.put("/review-model", language="de")
    review.lessons, review.rule = {ENGLISH: GERMAN}, "Storniere nie ohne Bestätigung."
    [pattern] = review.settle()
    assert (pattern["data_points"], pattern["draft"]) == (2, review.rule)
    assert review.evidence("distilled") == {GERMAN: "", ENGLISH: GERMAN}
    assert "in German" in review.drafted[-1]


def test_only_an_admin_sets_the_language_and_it_is_audited(api, pages):
    assert api.get("/review-model") == {"model": "automatic", "language": "en"}
    assert Api("reviewer").refused("PUT", "/review-model", language="de")[0] == 403
    assert Pages("reviewer").submit("/models/review", model="none", language="de").status_code == 403
    assert api.refused("PUT", "/review-model", model="none", language="tlh")[0] == 422
    assert api.put("/review-model", language="de") == {"model": "automatic", "language": "de"}
    assert api.put("/review-model", model="none") == {"model": "none", "language": "de"}
    for _ in range(2):
        pages.submit("/models/review", model="none", language="it")
    assert '<option value="it" selected>' in pages.read("/models")
    assert [entry["details"]["language"] for entry in api.items("/audit?q=language.changed")] == ["it", "de"]


@pytest.mark.parametrize(
    ("language", "embedding", "warned"),
    [("de", "", True), ("en", "", False), ("de", "intfloat/multilingual-e5-large", False)],
)
def test_the_page_says_when_the_embedding_model_cannot_read_the_language(
    api, pages, settings, language, embedding, warned
):
    settings.THRICE_EMBEDDING_MODEL = embedding
    api.put("/review-model", language=language)
    assert ("reads English only" in pages.read("/models")) == warned


@pytest.mark.parametrize(
    ("language", "rule"),
    [
        ("en", REPORT),
        ("en", "Zähle immer nur die verfügbaren Artikel."),
        ("de", COUNT),
        ("de", "Der Assistent hat die Hemden falsch gezählt."),
    ],
)
def test_a_draft_that_is_no_instruction_in_the_language_is_not_offered(api, review, pages, language, rule):
    api.put("/review-model", language=language)
    review.rule = rule
    review.correct(REPORT)
    [pattern] = review.settle()
    assert (pattern["draft"], pattern["drafted_by_model"]) == ("", False)
    assert "gave no draft" in pages.read(f"/patterns/{pattern['id']}")


def test_a_draft_from_an_erased_note_is_dropped(api, review, group, monkeypatch):
    review.rule = "Never use hashtags in a secret post."
    secret = review.correct("Never use hashtags in a post, please.")
    review.correct("Never use hashtags in a post.")

    def erase():
        api.post(f"/runs/{secret['run_id']}/erase")
        review.rule = "Leave hashtags out."

    group()
    review.while_it_thinks(monkeypatch, "Write the rule", erase)
    Assistant().work()
    assert [(each["draft"], each["drafted_by_model"]) for each in group()] == [
        ("Never use hashtags in a post.", False)
    ]
    Assistant().work()
    assert [pattern["draft"] for pattern in group()] == ["Leave hashtags out."]
