"""What is too long is refused by name, whichever way it comes, and what was stored before stays editable."""

import pytest

from agents_app.models import Agent, Effect
from rules_app.models import Correction
from runs_app.models import Run, Step
from tests.runs_app.shapes import read
from tests.support.servers import completion
from thrice.core import limits

RUN = {"agent": "writer", "task": "Post.", "output": "Out."}
CALL = {"id": "1", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}


def refusal(api, method, path, body):
    response = api.send(method, path, body)
    assert response.status_code == 413, response.text[:200]
    return response.json()["detail"]


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ({"reflections": ["Be brief."] * 1001}, "1,000 reflections"),
        ({"reflections": ["a" * (limits.NOTE + 1)]}, "reflections: A reflection may be 100,000 characters"),
        ({"messages": [{"role": "assistant", "tool_calls": [CALL] * 1001}]}, "1,000 tool calls"),
    ],
    ids=["reflections", "a reflection", "calls"],
)
def test_a_report_and_a_file_have_the_same_limits(api, more, said):
    assert said in refusal(api, "POST", "/runs/report", RUN | more)
    runs, [problem] = read([RUN | more, RUN])
    assert (len(runs), said.rpartition(": ")[2] in problem) == (1, True)


def test_any_list_has_a_limit(api):
    assert "ids: A list may have 10,000 items" in refusal(
        api, "POST", "/rules/activate", {"ids": [1] * 10_001}
    )


def test_instructions_from_before_the_limit_stay_and_may_not_grow(api, agent):
    long = "a" * (limits.SETTING + 10)
    assert "instructions: This may be 500,000" in refusal(
        api, "PATCH", "/agents/writer", {"instructions": long}
    )
    Agent.objects.update(instructions=long)
    assert api.patch("/agents/writer", max_attempts=2, instructions=long)["max_attempts"] == 2
    assert api.patch("/agents/writer", instructions=long[1:])["instructions"] == long[1:]
    refusal(api, "PATCH", "/agents/writer", {"instructions": long})


def test_a_note_from_before_the_limit_stays_while_its_output_is_edited(api):
    run, long = api.post("/runs/report", **RUN), "a" * (limits.NOTE + 1)
    assert "note: This may be 100,000" in refusal(
        api, "POST", f"/runs/{run['id']}/corrections", {"note": long}
    )
    api.post(f"/runs/{run['id']}/corrections", note="Short.")
    Correction.objects.update(note=long)
    [saved] = api.items(f"/runs/{run['id']}/corrections")
    api.patch(f"/corrections/{saved['id']}", revision=saved["revision"], note=long, corrected_output="In.")
    assert Correction.objects.get().corrected_output == "In."


def test_a_reply_with_thousands_of_calls_makes_none_and_says_so(model, run_task):
    model.will(completion("On it.", "tool_calls", tool_calls=[CALL] * 3000))
    run = run_task()
    assert (run["status"], "3,000 tool calls, and a step may have 1,000" in run["reason"]) == (
        "errored",
        True,
    )
    assert (Run.objects.get().tool_calls, Effect.objects.count(), run["input_tokens"] > 0) == (0, 0, True)
    assert Step.objects.get(kind="notice", text__endswith="On it.").data == {}
