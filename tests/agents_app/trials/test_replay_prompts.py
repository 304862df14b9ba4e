"""What a replay sends: the recorded conversation, its own prompt and tools, and the rule in one arm only."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents_app.trials.replay import prompts
from rules_app.delivery.selection import RuleSnapshot, Selection
from runs_app.models import Run
from tests.agents_app.trials import desk
from tests.agents_app.trials.desk import INSURED, PROMPT, RULE, call, record
from tests.support import images
from tests.support.servers import calling
from thrice.llm.chat import Message

WORDING = prompts.Wording(Selection([RuleSnapshot(1, 1, RULE)]).prompt, (RULE,))
SECRET = "sk-abcdefghijklmnop1234567890abcdef"


@pytest.fixture
def rule(api, provider):
    return api.post("/rules", text=RULE, agent="desk", check=INSURED)


@pytest.fixture
def sent(api, model, rule, finish):
    """The requests of the arm without the rule and the arm with it, for the one conversation."""

    def sent(provider="loopback"):
        finish(api.post(f"/rules/{rule['id']}/trials", agent="desk", provider=provider))
        return model.requests[-2:]

    return sent


def test_it_is_cut_before_the_step_and_the_rule_comes_as_thrice_delivers_it(api, sent):
    record(api, "W1", False)
    without, with_it = sent()
    assert [each["content"] for each in without.body["messages"]] == [
        each["content"] or "" for each in desk.conversation("W1", False)[:6]
    ]
    assert with_it.system == f"{PROMPT}\n\n{api.get('/agents/desk/context')['prompt']}"
    assert with_it.body["messages"][1:] == without.body["messages"][1:]
    inferred = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
    tools = {each["function"]["name"]: each["function"]["parameters"] for each in without.body["tools"]}
    assert tools == {"cancel": inferred, "get_booking": inferred}


@pytest.mark.parametrize("released", [False, True])
def test_recorded_tools_are_offered_as_they_were(api, sent, released):
    tools = [
        {"type": "function", "function": {"name": name, "description": f"Does {name}.", "parameters": schema}}
        for name in ("get_booking", "cancel", "transfer")
        for schema in [
            {"type": "object", "properties": {"id": {"type": "string", "description": "Its code."}}}
        ]
    ]
    record(api, "W1", False, tools=None if released else tools)
    if released:
        Run.objects.update(extra={"tools": tools})
    assert [request.body["tools"] for request in sent()] == [tools, tools]


@pytest.mark.parametrize("others", [[], ["Sign with your name."]])
def test_a_prompt_that_held_an_earlier_version_loses_it(api, rule, sent, others):
    for text in others:
        api.post("/rules", text=text, agent="desk")
    record(api, "W1", False, f"{PROMPT}\n\n{api.get('/agents/desk/context')['prompt']}")
    api.patch(f"/rules/{rule['id']}", text="Cancel no booking that lacks insurance.", base_version=1)
    without, with_it = sent()
    assert ("insur" in without.system, without.system.count("# Rules")) == (False, len(others))
    assert all(text in without.system for text in (PROMPT, *others))
    assert (with_it.system.count("# Rules"), RULE in with_it.system) == (1, False)
    assert with_it.system.endswith("] Cancel no booking that lacks insurance.")


@pytest.mark.parametrize(
    ("role", "text", "left"),
    [
        ("system", f"Be brief. {RULE} Be kind.", "Be brief. Be kind."),
        ("system", "1. Be brief\n2. **cancel only an\n   insured booking**\n3. Sign", "1. Be brief\n3. Sign"),
        ("system", "Be brief.\n- Always cancel only an insured booking.", "Be brief."),
        ("system", "Never cancel only an insured booking.", None),
        ("system", "Cancel only an insured booking first, and then the rest.", None),
        (
            "tool",
            json.dumps({"prompt": f"- [2026-01-01] {RULE}\n- Sign"}),
            '{"prompt": "- [2026-01-01] \\n- Sign"}',
        ),
        ("user", f"<context>\n- {RULE}\n</context>\nCancel 7.", "<context>\n</context>\nCancel 7."),
        ("user", f"I said: {RULE}", None),
        ("assistant", RULE, None),
    ],
)
def test_the_rule_is_taken_out_and_nothing_else(role, text, left):
    assert prompts.without([Message(role, text)], WORDING) == [Message(role, left or text)]


@given(
    st.lists(st.sampled_from(["Be brief.", "- Sign it.", "", "# Tone", RULE, f"- {RULE}", f"Smile. {RULE}"]))
)
def test_one_arm_never_has_the_rule_and_the_other_has_it_once(lines):
    without = prompts.without([Message("system", "\n".join(lines)), Message("user", "Hi")], WORDING)
    said = "\n".join(each.text for each in without)
    assert RULE not in said
    assert all(line in said for line in lines if RULE not in line)
    assert "".join(each.text for each in prompts.with_it(without, WORDING)).count(RULE) == 1


def awkward(api):
    """Repeated and missing ids, parallel calls, an empty result, a name with a dot, an image and a secret."""
    messages = desk.conversation("W1", False, f"{PROMPT}\napi_key={SECRET}")
    messages[1:4] = [
        images.showing("Cancel this one, W1.", images.picture()),
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [call("crm.find", q="a"), call("crm.find", "", q="b")],
        },
        {"role": "tool", "tool_call_id": "call_1", "content": None},
        {"role": "tool", "content": f"It is {SECRET}"},
    ]
    messages.insert(-3, {"role": "assistant", "content": "I will cancel it now."})
    api.post("/runs/report", agent="desk", task="Cancel this one, W1.", output="Done.", messages=messages)


def test_an_awkward_history_is_valid_for_openai(api, model, sent):
    awkward(api)
    model.default = calling("crm_find", q="c")
    request, _ = sent()
    messages = request.body["messages"]
    assert [each["role"][0] for each in messages] == list("suattat")
    asked = [call["id"] for each in messages for call in each.get("tool_calls", [])]
    assert asked == [each["tool_call_id"] for each in messages if each["role"] == "tool"]
    assert (len(set(asked) - {""}), images.sent_in(request)) == (3, [images.picture()])
    assert {tool["function"]["name"] for tool in request.body["tools"]} == {
        "cancel",
        "crm_find",
        "get_booking",
    }
    assert SECRET.encode() not in request.raw
    assert Run.everything.filter(reason__startswith="It calls crm.find").count() == 2


def test_an_awkward_history_is_valid_for_anthropic(api, model, sent):
    awkward(api)
    api.post("/providers", name="claude", kind="anthropic", base_url=model.url, model="claude")
    model.default = {"content": [{"type": "text", "text": "No."}], "stop_reason": "end_turn"}
    request, _ = sent("claude")
    turns = request.body["messages"]
    assert [each["role"] for each in turns] == ["user", "assistant", "user", "assistant", "user"]
    for asking, answering in (turns[1:3], turns[3:5]):
        assert [block["id"] for block in asking["content"]] == [
            block["tool_use_id"] for block in answering["content"] if block["content"]
        ]
    assert "image" in [block["type"] for block in turns[0]["content"]]
    assert SECRET.encode() not in request.raw


@pytest.mark.parametrize("resent", [False, True])
def test_a_turn_of_a_session_comes_after_the_earlier_ones_once(api, report, sent, resent):
    whole = desk.conversation("W1", False)
    report("Hi", agent="desk", session="s", output=whole[2]["content"], messages=whole[:3])
    second = whole if resent else whole[3:]
    report(whole[3]["content"], agent="desk", session="s", output=whole[-1]["content"], messages=second)
    without, _ = sent()
    assert [each["content"] for each in without.body["messages"]] == [
        each["content"] or "" for each in whole[:6]
    ]
