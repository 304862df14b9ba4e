"""Every kind of check, on every target, and the repairs."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rules_app.checks import judge, material
from rules_app.checks.forms import CheckForm
from rules_app.checks.kinds import KINDS, Check, parse
from rules_app.checks.matching import clash, in_text, of_call, problem
from rules_app.checks.repairs import repair
from rules_app.checks.work import ToolUse, Work
from thrice.core import schemas

TITLED = {"type": "object", "required": ["title"]}
# A kind, its value, a text that passes, a text that breaks it, and what is said of that.
TEXTS = [
    ("max_chars", 5, " héllo\n", "hello!", "6 characters, and must have at most 5"),
    ("min_chars", 3, "abc", "ab", "at least 3"),
    ("max_words", 2, "one - two", "one two three", "3 words"),
    ("min_words", 3, "日本語", "one two", "2 words"),
    ("max_items", 2, "- a\n  - nested\n- b", "1. a\n2) b\n* c", "3 list items"),
    ("min_items", 2, "[1, 2]", "- a\n```\n- code\n```", "1 list items"),
    ("items", 1, "- a", "- a\n- b", "exactly 1"),
    ("max_sections", 1, "# A\n#hashtag", "# A\n# B", "2 sections"),
    ("min_sections", 2, "## A\n## B", "## A\n```\n## code\n```", "1 sections"),
    ("sections", 2, "# Title\n## A\n### a\n## B", "## A", "exactly 2"),
    ("forbid_words", ["cat", "can't do"], "A category.", "We CAN’T  do it.", "contains “can't do”"),
    ("require_words", ["返金", "C++"], "C++の返金です", "C++ only", "lacks “返金”"),
    ("forbid_marks", "emoji, Hashtags", "Order #4417 ©", "Hi #new", "contains “#new”"),
    ("forbid_regex", r"#\w+", "C# is fine", "Hi #new", "contains “#new”"),
    ("require_regex", r"\bORD-\d{4}\b", "See ORD-1234.", "See ORD-12.", "Nothing in it matches"),
    ("starts_with", "Hi", "\nHi there", "hi there", "does not start with “Hi”"),
    ("ends_with", "- Acme", "Bye - Acme\n", "- Acme says bye", "does not end with"),
    ("json_schema", TITLED, '{"title": 1}', "{}", "'title' is a required property"),
    ("json_schema", TITLED, '{"title": 1}', "Sure! {}", "not valid JSON"),
]
CALLS = [
    ("tool_before", ["look", "pay"], ["look", "pay", "pay"], ["pay", "look"], "without calling look first"),
    ("tool_never", "pay", ["look"], ["look", "pay"], "It called pay."),
    ("tool_max", ["pay", 1], ["pay", "look"], ["pay", "pay"], "2 times"),
]
SLOW = r"^(a|a)+$"


def uses(names):
    return [ToolUse(name, {}) for name in names]


def test_the_tables_cover_every_kind():
    assert {row[0] for row in TEXTS + CALLS} | {"condition", "forbid_commands", "judge"} == set(KINDS)


@pytest.mark.parametrize(("kind", "value", "good", "bad", "said"), TEXTS)
def test_a_check_reads_the_answer_or_every_call_of_a_tool(kind, value, good, bad, said):
    on_answer = parse({"kind": kind, "value": value})
    assert problem(on_answer, Work(good, [ToolUse("post", {"text": bad}, mutating=False)])) == ""
    assert bool(problem(on_answer, Work(good, [ToolUse("post", {"text": bad})]))) == KINDS[kind].bans
    assert said in problem(on_answer, Work(bad))

    on_argument = parse({"kind": kind, "value": value, "tool": "post", "argument": "text"})
    fine, wrong = ToolUse("post", {"text": good}), ToolUse("post", {"text": bad})
    assert problem(on_argument, Work(bad, [fine, ToolUse("other", {"text": bad})])) == ""
    assert said in problem(on_argument, Work(good, [fine, wrong]))
    assert problem(on_argument, Work(bad)) is None
    assert of_call(on_argument, Work("", [wrong]), fine) == ""
    assert said in of_call(on_argument, Work(""), wrong)


@pytest.mark.parametrize(("kind", "value", "good", "bad", "said"), CALLS)
def test_a_check_reads_the_trajectory(kind, value, good, bad, said):
    check = parse({"kind": kind, "value": value})
    assert problem(check, Work("", uses(good))) == ""
    assert said in problem(check, Work("", uses(bad)))
    assert of_call(check, Work("", uses(bad)), ToolUse("look", {})) is None


def test_an_argument_that_is_not_text_is_read_as_json():
    work = Work("", [ToolUse("post", {"parts": [{"type": "text", "text": "a"}, {"text": "b"}]})])
    assert "2 list items" in problem(Check("max_items", 1, "post", "parts"), work)
    assert problem(Check("json_schema", {"type": "array"}, "post", "parts"), work) == ""


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ({"kind": "vibes", "value": 1}, "with a kind of max_chars"),
        ({"kind": ["max_chars"]}, "with a kind of"),
        ({"kind": "max_chars", "value": 1, "limit": 2}, "has no limit"),
        *(({"kind": "max_chars", "value": value}, "whole number") for value in (-1, 1.5, True, None, 10**12)),
        *(
            ({"kind": "forbid_words", "value": value}, "words or phrases")
            for value in ([], " ,", 3, ["a" * 101])
        ),
        ({"kind": "forbid_marks", "value": ["commas"]}, "one or more of hashtags"),
        ({"kind": "forbid_regex", "value": "("}, "not a valid regular expression"),
        ({"kind": "forbid_regex", "value": "a*"}, "matches an empty text"),
        ({"kind": "forbid_regex", "value": "(a{999}){999}"}, "too large"),
        ({"kind": "forbid_regex", "value": "(?R)"}, "may not call itself"),
        ({"kind": "ends_with", "value": " "}, "Give a text"),
        ({"kind": "json_schema", "value": {"type": "thing"}}, "not a valid JSON Schema"),
        ({"kind": "json_schema", "value": {"$ref": "other.json"}}, "only point inside"),
        ({"kind": "json_schema", "value": {"patternProperties": {"a": {}}}}, "bounded time"),
        ({"kind": "tool_before", "value": ["a", "a"]}, "two different tools"),
        ({"kind": "tool_max", "value": "a"}, "a tool and a number"),
        ({"kind": "tool_never", "value": "a", "tool": "a", "argument": "b"}, "calls themselves"),
        ({"kind": "max_chars", "value": 1, "tool": "a"}, "both the tool and the argument"),
        ({"kind": "max_chars", "value": 1, "trajectory": True}, "Only a judge"),
        ({"kind": "max_chars", "value": 1, "replacement": "a"}, "can be replaced"),
    ],
)
def test_a_bad_check_is_refused_with_its_cause(api, check, said):
    status, message = api.refused("POST", "/rules", text="A rule.", check=check)
    assert (status // 100, said in message, api.items("/rules")) == (4, True, []), message


@pytest.mark.parametrize(
    "check",
    [
        Check("forbid_regex", SLOW),
        Check("require_regex", SLOW),
        Check("json_schema", {"items": {"pattern": SLOW}}),
        Check(
            "json_schema",
            {
                "$schema": "https://json-schema.org/draft/2020-12/schema",
                "items": {"$ref": "#"},
                "pattern": SLOW,
            },
        ),
    ],
)
def test_an_expression_that_runs_out_of_time_counts_as_broken(check):
    text = "a" * 60 + "!"
    text = json.dumps([text]) if check.kind == "json_schema" else text
    assert "took more than" in in_text(check, text)
    assert repair({1: check}, text) == (text, [])


def test_a_schema_whose_references_multiply_runs_out_of_time(monkeypatch):
    monkeypatch.setattr(schemas, "SECONDS", 0.05)
    levels = {f"n{depth}": {"allOf": [{"$ref": f"#/$defs/n{depth + 1}"}] * 2} for depth in range(40)}
    schema = {"$ref": "#/$defs/n0", "$defs": levels | {"n40": {}}}
    assert "took more than" in in_text(Check("json_schema", schema), "1")


@pytest.mark.parametrize(
    ("check", "text", "repaired"),
    [
        (Check("forbid_regex", r"#\w+"), "#a Hi #b #c, all #d\n#e  Bye  now", "Hi, all\nBye  now"),
        (Check("forbid_regex", "ab"), "x aabb y", "x y"),
        (Check("forbid_regex", "!+", replacement=r"\1."), "Hi!!", r"Hi\1."),
        (Check("forbid_words", ["cheap"], replacement="fair"), "Cheap, not cheaper", "fair, not cheaper"),
        (Check("starts_with", "Hi,"), "One\nTwo", "Hi,\n\nOne\nTwo"),
        (Check("ends_with", "- Acme"), "Bye.", "Bye. - Acme"),
        (Check("ends_with", "- Acme"), "Bye. - Acme.", "Bye. - Acme"),
    ],
)
def test_a_repair_changes_only_what_it_must(check, text, repaired):
    assert repair({7: check}, text) == (repaired, [7])


@pytest.mark.parametrize(
    ("check", "text"),
    [
        (Check("forbid_regex", r"#\w+"), "#only #tags"),
        (Check("forbid_words", ["bad"], replacement="not bad"), "It is bad."),
        (Check("ends_with", "- Acme"), " "),
        (Check("max_chars", 3), "Too long"),
    ],
)
def test_there_is_no_repair_where_none_is_safe(check, text):
    assert repair({1: check}, text) == (text, [])


PIECES = st.text("ab #!.\n’語", min_size=1, max_size=4).map(str.strip).filter(bool)
REPAIRABLE = st.one_of(
    st.builds(Check, st.sampled_from(["starts_with", "ends_with"]), PIECES),
    st.builds(Check, st.just("forbid_words"), st.lists(PIECES, min_size=1), replacement=st.just("") | PIECES),
    st.builds(
        Check,
        st.just("forbid_regex"),
        st.sampled_from([r"#\w+", "ab", r"\s\s", r"\b", "^a", r"\.$", "a b"]),
        replacement=st.just("") | PIECES,
    ),
)


@given(REPAIRABLE, st.text("ab #!.\n\t'語", max_size=30))
def test_a_repaired_text_passes_its_check_and_needs_no_second_repair(check, text):
    repaired, keys = repair({1: check}, text)
    if keys:
        assert in_text(check, text)
        assert (in_text(check, repaired), "\x00" in repaired) == ("", False)
    else:
        assert repaired == text
    assert repair({1: check}, repaired) == (repaired, [])


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ('<think>no</think>```json\n{"answer": "Yes."}\n```', ""),
        ('{"answer": true}', ""),
        ('Notes {on style}: {"reason": "Rude.", "answer": "no"}', "The judge model answered no. Rude."),
        ("No, it is rude.", "The judge model answered no."),
        ("Yes or no? No, it is rude.", "The judge model answered no."),
        ("Nothing to add.", None),
    ],
)
def test_a_judges_reply_is_read_however_it_is_wrapped(reply, read):
    assert judge.read(reply) == read


def test_a_judge_of_two_results_prefers_one_only_if_it_says_so():
    replies = {'{"answer": "B"}': -1, "A is better than B.": 1, "A or B? B.": -1, '{"answer": "same"}': 0}
    replies |= dict.fromkeys(["A good question.", "A or B", "A: rude.\nB: polite.", '{"answer": "A/B"}'])
    assert {reply: judge.read_pair(reply) for reply in replies} == replies


@pytest.mark.parametrize("answer", ["Go away.", "Go away. " * 600], ids=["short", "long"])
def test_a_judge_of_a_long_trajectory_reads_the_answer_and_the_latest_calls(answer):
    work = Work(answer, [ToolUse(f"step{number}", {"text": "x" * 700}) for number in range(70)])
    for asked in (
        material.of_answer(work, with_calls=True).prompt("Polite?"),
        judge.pair_question("Polite?", "", str(work), ""),
    ):
        assert f"Answer:\n{answer}\n</" in asked
        assert f"({70 - asked.partition('Tool calls:')[2].count('step')} earlier calls are left out)" in asked
        assert "step69(" in asked


def test_a_very_long_answer_leaves_a_judge_room_for_the_calls():
    asked = material.of_answer(Work("Go away. " * 9000, uses(["look"])), with_calls=True).prompt("Polite?")
    assert "Tool calls:\nlook({})\n\nAnswer:\nGo away." in asked


def test_a_row_is_all_that_a_new_kind_takes(monkeypatch):
    for name, like in {"shun": "forbid_words", "sign": "ends_with", "cap": "max_words"}.items():
        monkeypatch.setitem(KINDS, name, replace(KINDS[like]))
    shun = parse({"kind": "shun", "value": "a.b", "replacement": "c"})
    assert repair({1: Check("sign", "Bye"), 2: shun}, "A.b aXb") == ("c aXb Bye", [2, 1])
    assert clash(Check("cap", 3), Check("min_words", 4))
    assert clash(Check("sign", "a.b"), shun)
    assert not clash(Check("cap", 3), Check("min_chars", 4))
    groups = [(group, dict(named)) for group, named in CheckForm().fields["kind"].choices]
    assert ["cap" in named for group, named in groups if group == "Length"] == [True]
