"""Patterns that an earlier method made."""

import pytest

from rules_app.models import Evidence, Pattern
from rules_app.patterns.curator import Curator
from rules_app.patterns.grouping import grouper
from thrice.core import workspace

NOTES = ["Never use hashtags in a post.", "Sign as Acme.", "Quote prices in euros."]


@pytest.fixture
def lumped(report, correct, group):
    """Three unrelated notes, a real finding and a junk one, in one ready pattern."""
    call = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "book", "arguments": "{}"}}]}
    for key, note in zip("abc", NOTES, strict=True):
        correct(note, key)
    report(
        task_key="d",
        score=0,
        messages=[call, {"role": "tool", "tool_call_id": "1", "content": "Error: not enough seats"}],
    )
    junk = report(task_key="e", score=0)
    pk = group()[0]["id"]
    Evidence.objects.create(
        kind="finding",
        run_id=junk["id"],
        agent="writer",
        task_key="e",
        text="Bash: Exit code 1",
        signature="old",
    )
    Evidence.objects.filter(kind="finding").update(signature="old")
    Evidence.objects.update(pattern=pk, vector=b"old", read_as="")
    Pattern.objects.exclude(pk=pk).delete()
    Pattern.objects.update(status="ready", data_points=5, summary=b'{"centres": {}, "supporting": {}}')
    workspace.put("vectors_read_with", "none")
    return pk


def test_an_untouched_pattern_is_grouped_again(api, lumped, group):
    assert sorted(each["task_keys"] for each in group()) == [["a"], ["b"], ["c"], ["d"]]
    assert api.get(f"/patterns/{lumped}")["status"] == "gathering"
    assert (api.items("/inbox?kind=pattern"), api.get("/stats")["ungrouped"]) == ([], 0)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/patterns/{}/approve", {}),
        ("/patterns/{}/reject", {}),
        ("/inbox/items/pattern-{}/comments", {"text": "Looks right."}),
    ],
)
def test_a_pattern_that_a_person_has_had_a_say_on_stays_whole(api, lumped, group, path, body):
    api.post(path.format(lumped), **body)
    before = api.get(f"/patterns/{lumped}")
    [after] = group()
    assert [after[name] for name in ("id", "status", "task_keys")] == [
        lumped,
        before["status"],
        list("abcde"),
    ]


def test_it_is_grouped_again_while_the_embedding_model_cannot_be_had(lumped, in_full):
    Curator("provider:missing").catch_up()
    assert sorted(each["task_keys"] for each in in_full()) == [["a"], ["b"], ["c"], ["d"]]


def test_grouping_again_by_the_same_method_changes_no_pattern(lumped, group):
    before = group()
    grouper.group_again()
    assert group() == before
