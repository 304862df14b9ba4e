import pytest

from rules_app.language.user_comments import holds_a_lesson
from rules_app.models import Evidence, Rule


def keys(api):
    return [item["key"] for item in api.items("/inbox")]


def complain(api, report, task, comment, good=False):
    run = report(task)["id"]
    api.post("/feedback", run=run, good=good, comment=comment)
    return run


@pytest.mark.parametrize("score", [None, 0, 1])
def test_a_thumb_down_is_one_item_whatever_the_status(api, pages, report, score):
    run = report(score=score)["id"]
    api.post("/feedback", run=run, good=False, comment="It forgot my voucher.")
    assert keys(api) == [f"feedback-{run}"]
    assert "It forgot my voucher." in pages.read("/inbox")
    api.post(f"/inbox/items/feedback-{run}/decide", action="approve")
    assert (keys(api), api.get(f"/runs/{run}")["verdict"]) == ([], False)


def test_a_thumb_down_after_a_review_asks_again_and_can_be_dismissed(api, report):
    run = report()["id"]
    api.post(f"/runs/{run}/verdict", good=True)
    api.post("/feedback", run=run, good=False)
    decision = api.post(f"/inbox/items/feedback-{run}/decide", action="dismiss")
    api.post("/feedback", run=run, good=False)
    assert (keys(api), api.get(f"/runs/{run}")["verdict"]) == ([], True)
    api.post(f"/inbox/decisions/{decision['id']}/undo")
    assert keys(api) == [f"feedback-{run}"]
    api.post("/feedback", run=run, good=True)
    assert keys(api) == []


@pytest.mark.parametrize(
    ("comment", "good", "expected"),
    [
        ("thanks!", True, False),
        ("Great, the refund came quickly.", True, False),
        ("Good. Next time, give the order number.", True, True),
        ("useless bot!!!", False, False),
        ("This doesn't help at all 👎", False, False),
        ("Wrong answer", False, False),
        ("Too long", False, True),
        ("Useless, it never gave me the tracking link.", False, True),
    ],
)
def test_thanks_and_venting_are_no_lesson(comment, good, expected):
    assert holds_a_lesson(comment, good=good) is expected


def test_comments_make_a_pattern_that_waits_and_names_its_source(api, pages, report, group):
    said = "Always give the tracking link when a parcel is late."
    runs = [complain(api, report, f"Where is parcel {number}?", said) for number in range(3)]
    complain(api, report, "Hello", "thanks!", good=True)
    [pattern] = group()
    assert (pattern["status"], pattern["text"], Rule.objects.count()) == ("ready", said, 0)
    assert api.get("/stats")["ungrouped"] == 0
    assert "tracking" not in api.get("/agents/writer/context")["prompt"]
    assert f"An end user’s comment on run {runs[0]}" in pages.read(f"/patterns/{pattern['id']}")

    api.post("/feedback", run=runs[0], good=True)
    api.post(f"/runs/{runs[1]}/verdict", good=True)
    assert [each["data_points"] for each in group()] == [1]
    assert Evidence.objects.count() == 2
    api.post("/feedback", run=runs[0], good=False)
    assert [each["data_points"] for each in group()] == [2]


def test_what_only_a_comment_says_of_its_writer_stays_out_of_the_draft(api, report, group):
    people = ["Odile Quillfeather", "Bram Okonkwo", "Yuki Lindqvist"]
    for number, name in enumerate(people):
        complain(
            api,
            report,
            f"Parcel {number}?",
            f"Always send the tracking link to {name} when a parcel is late.",
        )
    [pattern] = group()
    assert "tracking link" in pattern["text"]
    assert not any(part in pattern["text"] for name in people for part in name.split())


def test_a_phrase_of_a_comment_is_as_private_as_one_of_a_message(api, report, group):
    complain(api, report, "Where is it?", "Always warn me when the bail hearing papers are late.")
    [pattern] = group()
    assert pattern["text"] == "Always warn me when the [detail]."


def test_what_an_earlier_turn_told_stays_out_of_the_draft(report, group):
    report("My parcel has my insulin in it.", session="chat-1")
    lesson = "Always offer express delivery when insulin is late."
    report("So when does it come?", session="chat-1", score=0, reflections=[lesson])
    [pattern] = group()
    assert pattern["text"] == "Always offer express delivery when [detail] is late."
