"""Generated work and checks of every kind get one verdict, whichever way they come in."""

import json
import random

import pytest

from rules_app.checks.kinds import KINDS
from rules_app.checks.services import check_waiting
from rules_app.review_model.assistant import Assistant
from tests.agents_app.test_same_verdict import IN_THE_POST, called, said
from tests.runs_app import spans
from tests.support.servers import calling

TEXTS = [
    "Hi - Acme",
    "cheap pills",
    "Hi #new",
    "# A\n- one\n- two",
    '{"title": 1}',
    "A much longer post here",
]
# Each kind of check, with a value that some of the texts or calls pass and some do not.
VALUES = {
    **dict.fromkeys(("max_chars", "min_chars"), 11),
    **dict.fromkeys(("max_words", "min_words"), 3),
    **dict.fromkeys(("max_items", "min_items", "min_sections", "sections"), 1),
    **dict.fromkeys(("forbid_words", "require_words"), "cheap"),
    "forbid_marks": ["hashtags"],
    **dict.fromkeys(("forbid_regex", "require_regex"), r"#\w+"),
    "items": 2,
    "max_sections": 0,
    "starts_with": "Hi",
    "ends_with": "- Acme",
    "json_schema": {"type": "object"},
    "tool_before": ["look", "publish"],
    "tool_never": "publish",
    "tool_max": ["publish", 1],
    "forbid_commands": ["npm"],
    "judge": "Is it polite?",
    "condition": '!(answer + args.?text.orValue("")).contains("Hi") || calls.exists(c, c.tool == "look")',
}
WHENS = [
    *[{}] * 3,
    {"when": 'user[0] != "Task 3."'},
    {"when": 'tool != "look" && size(calls.filter(c, !c.failed)) != 1'},
]


def generated_checks(chance):
    for kind, value in VALUES.items():
        targets = [{}, {}, {"answer_only": True}, IN_THE_POST, IN_THE_POST | {"tool": "look"}]
        targets.append({"tools": ["look", "publish"], "argument": "text"})
        if kind == "condition":
            targets = [{}, {"tools": ["publish"]}, {"tools": ["look", "publish"]}]
        if kind == "forbid_commands":
            targets = [{}]
        if kind.startswith("tool_"):
            targets = [{}, {}, {"tools": ["look"]} if kind != "tool_before" else {}]
        yield {"kind": kind, "value": value} | chance.choice(targets) | chance.choice(WHENS)


def as_trace(number, task, calls, answer):
    asking = [spans.says("user", task)]
    tools = [
        spans.tool(name, "Done.", f"c{at}") | {"gen_ai.tool.call.arguments": json.dumps({"text": text})}
        for at, (name, text) in enumerate(calls)
    ]
    first = spans.model(asking, spans.says("assistant", "Let me see."))
    parts = [first, *tools, spans.model(asking, spans.says("assistant", answer))]
    return [
        spans.span(1, 0, spans.agent("writer"), at=(0, 99), trace=number),
        *(spans.span(at, 1, part, trace=number) for at, part in enumerate(parts, 2)),
    ]


def test_the_generated_checks_cover_every_kind():
    assert VALUES.keys() == KINDS.keys()


@pytest.mark.parametrize("seed", range(3))
def test_generated_work_gets_one_verdict_in_all_six_ways(
    api, review_model, add_tool, model, run_task, report, finish, pairs_of, seed
):
    chance = random.Random(seed)
    add_tool("look")
    add_tool(mutating=True, key_fields=["text"])
    api.patch("/agents/writer", max_attempts=1, reflection=False)
    checks = {
        api.post("/rules", text=f"Mind {check['kind']}.", check=check)["id"]: check
        for check in generated_checks(chance)
    }
    works = {
        f"Task {number}.": (
            [(chance.choice(["look", "publish"]), text) for text in chance.sample(TEXTS, number % 4)],
            chance.choice(TEXTS),
        )
        for number in range(1, 5)
    }

    def reply(request):
        messages = request.body["messages"]
        if request.last.startswith("Judge an AI agent's work"):
            return "yes" if "<work>\nHi" in request.last else "no"
        calls, answer = works.get(
            next(each["content"] for each in messages if each["role"] == "user"), ([], "")
        )
        left = calls[sum(each["role"] == "tool" for each in messages) :]
        return calling(left[0][0], text=left[0][1]) if left else answer

    model.default = reply
    runs = {}
    for number, (task, (calls, answer)) in enumerate(works.items(), 1):
        messages = [*said("user", task), *(message for call in calls for message in called(*call))]
        runs[task] = [run_task(task)["id"], report(task, output=answer, messages=messages)["id"]]
        spans.send(api, as_trace(number, task, calls, answer))
        runs[task].append(api.items("/runs")[0]["id"])
    check_waiting()
    Assistant().work()
    # Neither `/check` nor the back-test asks a model.
    mechanical = {rule for rule, check in checks.items() if check["kind"] != "judge"}
    back_tested = {
        rule: {each["run_id"] for each in api.post("/checks/back-test", check=checks[rule])["flagged"]}
        for rule in mechanical
    }
    tried = api.post("/rules", text="Be kind.", status="draft")
    trial = finish(api.post(f"/rules/{tried['id']}/trials", agent="writer", tasks=list(works)))
    criteria = {pair["task"]: pair["with_it"]["criteria"] for pair in pairs_of(trial)}

    for task, (calls, answer) in works.items():
        executed, reported, traced = (
            {result["rule_id"]: result["outcome"] for result in api.get(f"/runs/{pk}")["checks"]}
            for pk in runs[task]
        )
        assert executed == reported == traced
        broken = {rule for rule in checks if executed[rule] == "broken"}
        assert {rule for rule in checks if not criteria[task][f"Rule {rule}"]} == broken
        for pk in runs[task]:
            assert {rule for rule in mechanical if pk in back_tested[rule]} == broken & mechanical
        drafts = [{"name": name, "arguments": {"text": text}} for name, text in calls]
        so_far = [*said("user", task), *(message for call in calls for message in called(*call))]
        *of_calls, at_the_end = (
            {each["rule_id"] for each in api.post("/agents/writer/check", **draft)["problems"]}
            for draft in (
                *({"call": call, "messages": so_far[: 1 + 2 * at]} for at, call in enumerate(drafts)),
                {"answer": answer, "earlier_calls": drafts, "messages": so_far[:1]},
            )
        )
        assert at_the_end == broken & mechanical >= set().union(*of_calls)
