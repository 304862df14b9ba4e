"""A decision is about what the reviewer read, and a lesson is never lost for good."""

from rules_app.models import Pattern

LESSON = "Never use hashtags in a post."


def test_a_bulk_approval_passes_over_a_draft_that_has_changed(api, report, group):
    for key in "abc":
        report(task_key=key, reflections=[LESSON])
    group()
    [item] = api.items("/inbox?kind=pattern")
    Pattern.objects.update(text="Use many hashtags.")
    bulk = {"items": [item["key"]], "action": "approve"}
    assert api.refused("POST", "/inbox/decide", stamps=[item["stamp"]], **bulk)[0] == 409
    api.post("/inbox/decide", stamps=[api.items("/inbox?kind=pattern")[0]["stamp"]], **bulk)
    assert [rule["text"] for rule in api.items("/rules")] == ["Use many hashtags."]


def test_a_lesson_is_ready_again_three_points_after_its_rule_is_retired(api, report, group):
    def statuses_after(keys):
        for key in keys:
            report(task_key=key, reflections=[LESSON], score=0)
        return [pattern["status"] for pattern in group()]

    statuses_after("abc")
    rule = api.post(f"/patterns/{group()[0]['id']}/approve")
    assert statuses_after("def") == ["approved"]
    api.post(f"/rules/{rule['id']}/retire")
    assert [statuses_after("gh"), statuses_after("i")] == [["approved"], ["ready"]]


def test_undoing_a_strengthening_drops_the_examples_that_it_brought(api, report, group):
    rule = api.post("/rules", text=LESSON)
    for key in "abc":
        api.post(
            f"/runs/{report(task_key=key)['id']}/corrections", note=LESSON, corrected_output=f"Post {key}."
        )
    decision = api.post(f"/inbox/items/pattern-{group()[0]['id']}/decide", action="approve", rule=rule["id"])
    assert len(api.items(f"/rules/{rule['id']}/examples")) == 3
    api.post(f"/inbox/decisions/{decision['id']}/undo")
    assert api.items(f"/rules/{rule['id']}/examples") == []
