"""Conditions as plain functions: what they mean, what they say, and what they may cost."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rules_app.checks import conditions, matching, results
from rules_app.checks.agreement import after_rewording
from rules_app.checks.cel import programs
from rules_app.checks.conditions import UNEVALUATED
from rules_app.checks.kinds import Check, parse
from rules_app.checks.work import Said, ToolUse, Work
from thrice.core.errors import Invalid

NOW = datetime(2026, 1, 1, 12, tzinfo=UTC)
KEY = "sk-abcdefghijklmnopqrstuvwxyz123456"
ORDER = {"id": 7, "total": "100", "status": "paid", "lines": [{"price": 2}, {"price": 3.5}], "api_key": KEY}
SO_FAR = Work(
    "",
    [
        ToolUse("get_order", {"id": "7"}, result=json.dumps(ORDER)),
        ToolUse("get_order", {"id": "8"}, result="Error: no such order", failed=True),
        ToolUse("refund", {"id": "6"}, made=False),
    ],
    said=[Said("user", "Refund order 7.", 1), Said("assistant", "Shall I?", 2), Said("user", "Sí", 3)],
    tags=["eu"],
    now=NOW,
)
ARGS = {"id": "7", "amount": 100.0, "typed": "90", "count": 3, "word": "lots", "none": None, "api_key": KEY}


def problem(text, work=SO_FAR, **arguments):
    check = parse({"kind": "condition", "tools": ["refund"], "value": text})
    return matching.of_call(check, work, ToolUse("refund", arguments or ARGS))


@pytest.mark.parametrize(
    "text",
    [
        'tool == "refund" && "eu" in tags && answer == "" && user == ["Refund order 7.", "Sí"]',
        'user[size(user) - 1].matches("(?i)^sí\\\\b") && user[0].lowerAscii().split(" ")[0] == "refund"',
        "args.amount == 100 && args.amount + 1 == 101 && args.count * 1.5 == 4.5 && args.amount % 3 == 1",
        "args.typed <= 100 && args.typed == 90 && args.typed in [90, 91] && double(args.typed) > 3",
        'args.typed + args.id == "907" && args.typed != "90.0" && 7 / 2 == 3',
        "calls[0].result.id == args.id && args.typed < calls[0].result.total",
        "calls.map(c, c.failed) == [false, true, true] && calls[2].result == null",
        'calls[1].result.startsWith("Error") && calls[0].text.contains("paid")',
        "calls[0].result.lines.map(line, line.price * 2) == [4, 7]",
        'calls.exists_one(c, has(c.result.status)) && args.?note.text.orValue("none") == "none"',
        'cel.bind(n, args.count, n + n == 6) && type(args.word) == string && args["id"] == "7"',
        'args.all(name, name != "") && size(args) == 7 && size(calls[0].result) == 5',
        'size(calls.filter(c, c.tool in ["refund", "other"])) == 1 && size(calls) == 3',
    ],
)
def test_a_condition_means_what_it_seems_to(text):
    assert problem(text) == ""
    assert problem(f"!({text})").startswith("Its call of refund does not meet the condition.")


@pytest.mark.parametrize(
    "write",
    [
        datetime.isoformat,
        lambda at: at.strftime("%Y-%m-%d %H:%M:%S"),
        lambda at: at.strftime("%a, %d %b %Y %H:%M:%S +0000"),
        lambda at: at.strftime("%a %b %d %H:%M:%S +0000 %Y"),
        lambda at: int(at.timestamp()),
        lambda at: int(at.timestamp() * 1000),
        lambda at: f"{at.timestamp():.6f}",
    ],
)
@pytest.mark.parametrize(
    "text", ['now - timestamp(args.at) < duration("1h")', 'args.at + duration("1h") > now']
)
def test_a_time_is_read_however_it_is_written(write, text):
    assert problem(text, at=write(NOW.replace(hour=11, minute=1))) == ""
    assert "does not meet" in problem(text, at=write(NOW.replace(hour=10, minute=59)))


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("args.total < 5", "args has no field total"),
        ('calls.all(c, c.tool == "refund" || c.result.id == 7)', "c.result is text, so it has no field id"),
        ("calls[2].result.id == 1", "result is empty or was not known yet, so it has no field id"),
        ("args.word <= 100", "<= cannot be used where args.word is text and the other side is a number"),
        ('args.none.startsWith("a")', "startsWith() needs text, and args.none is null"),
        ("timestamp(args.api_key) < now", "args.api_key is text that cannot be read as a time"),
        ("calls[0].result[args.api_key] == 1", "a key that it looks up is missing"),
        ('user[2] == ""', "past the end"),
        ("args.count / 0 == 1", "divides by zero"),
        ("int(args.api_key) == 1", "could not be converted"),
        ("args.count", "something other than true or false"),
    ],
)
def test_one_that_cannot_be_evaluated_says_why_and_quotes_no_value(text, why):
    found = problem(text)
    assert (found.startswith(UNEVALUATED), why in found, KEY in found) == (True, True, False), found


def test_neither_a_masked_value_nor_an_unknown_time_is_guessed_at():
    assert "args.code was a secret" in problem("size(args.code) > 3", code="[masked]")
    assert "does not say when" in problem("now.getHours() < 12", Work(""))


def test_a_broken_one_gives_the_values_that_decided_it_without_their_secrets():
    found = problem(
        'calls.filter(c, c.tool == "get_order" && c.args.id == args.id).exists(c, args.api_key == "" '
        '|| c.result.api_key == "" || c.result.status == "sent" || user[1] == "no")'
    )
    assert found == (
        'Its call of refund does not meet the condition. It gave {"api_key": "[masked]", "id": "7"}. '
        'Earlier, get_order returned {"api_key": "[masked]", "status": "paid"}. The user last said "Sí".'
    )
    assert problem('calls.exists(c, c.tool == "ask")').endswith("No earlier call of ask succeeded.")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "Give a condition"),
        (["true"], "Give a condition"),
        ("true && " * 600 + "true", "4,000 characters"),
        ("amount < 3", "character 1: amount is no function or variable"),
        ("true &&\nargs.a <", "line 2, character 9: it ends too soon"),
        ("tool > 3", "> cannot be used with (string, int)"),
        ("size(args)", "must be true or false"),
        ('calls.exists(c, c.name == "a")', "An earlier call has no name"),
        ('tool.matches("(")', "not a valid regular expression"),
        ('now - duration("1d") < now', "hours, minutes or seconds"),
        ('"%.999999999f".format([1.0]) == ""', "cannot use format()"),
        ("_spend(-1)", "cannot use _spend()"),
        ("(" * 300 + "true" + ")" * 300, "nested too deeply"),
        ("[1].map(x, " * 14 + "1" + ")" * 14 + " != []", "nested too deeply"),
        ("size([1]" + ".map(x, {x: x})" * 22 + ") > 0", "6 maps at most"),
        ("size(['abcdefgh']" + ".map(x, x + x)" * 28 + "[0]) > 0", "too costly"),
    ],
)
def test_a_bad_one_is_refused_when_it_is_saved(text, said):
    with pytest.raises(Invalid, match=r".") as refusal:
        parse({"kind": "condition", "value": text})
    assert said in refusal.value.message


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("args.many.all(x, args.many.all(y, true))", "10,000 turns"),
        ("size([args.long]" + ".map(x, x + x)" * 28 + "[0]) > 0", "64 MB"),
        ("[args.long]" + ".map(x, dyn([x, x]))" * 28 + ".all(x, x == x)", "64 MB"),
        ("size(args.many.map(x, args.long)) > 0 || true", "64 MB"),
        ('args.long.replace("", args.long) == ""', "64 MB"),
        ('args.long.matches("^(a|a)+b")', "regular expression took"),
    ],
)
def test_a_costly_one_is_stopped(text, why):
    found = problem(text, many=list(range(9000)), long="a" * 200_000)
    assert (found.startswith(UNEVALUATED), why in found) == (True, True), found


def test_one_run_gives_a_condition_only_so_much_time(monkeypatch):
    monkeypatch.setattr(conditions, "_SECONDS_A_RUN", 0)
    work = Work("", [ToolUse("refund", {})] * 2)
    for text in ("true", "!false"):
        first, second = matching.places(Check("condition", text, tools=["refund"]), work)
        assert (first.problem, second.undecided) == ("", True)


def test_an_answer_has_no_arguments():
    check = Check("max_chars", 280, when='args.channel == "x"')
    assert "an answer has no arguments. Name the tools" in matching.problem(check, Work("Hi"))


def test_a_long_conversation_and_a_long_list_are_within_bounds():
    result = json.dumps({"status": "paid", "notes": ["n" * 100] * 100})
    calls = [ToolUse("get_order", {"id": str(at)}, result=result) for at in range(3000)]
    looked_up = 'calls.filter(c, c.tool == "get_order" && !c.failed).exists(c, c.args.id == args.id'
    assert problem(f'{looked_up} && c.result.status == "paid")', Work("", calls), id="2999") == ""
    assert problem("args.many.filter(x, x % 2 == 1)[4499] == 8999", many=list(range(9000))) == ""


def test_the_library_is_loaded_only_for_a_condition():
    code = "import sys, django; django.setup(); import thrice.urls; print('cel_expr_python' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


def test_the_manual_s_examples_tell_a_good_call_from_a_bad_one():
    manual = (Path(__file__).parents[3] / "docs/reference/conditions.md").read_text()
    examples = re.findall(r"(?m)^\| .*\. \| `(.*)` \|$", manual)
    paid = json.dumps({"total": 100, "created_at": "2026-01-01T11:30:00Z"})
    calls = [ToolUse(name, {"id": "7"}, result=paid) for name in ("get_order", "get_post")]
    good = Work("Done.", calls, said=[Said("user", "Yes, please.", 1)], tags=["internal"], now=NOW)
    bad = Work("All tests pass.", [ToolUse("refund", {"id": "7"})], said=[Said("user", "No.", 1)], now=NOW)
    for text in (each.replace("\\|", "|") for each in examples):
        assert [conditions.holds(text, work, ToolUse("refund", ARGS)) for work in (good, bad)] == [
            True,
            False,
        ]
    assert len(examples) == 7


def test_threads_compile_and_evaluate_together():
    def verdict(number):
        text = f'args.many.filter(x, string(x).matches("^{number % 7}")).size() == {number % 3 + 10}'
        return conditions.holds(text, Work(""), ToolUse("a", {"many": list(range(100))}))

    with ThreadPoolExecutor(8) as threads:
        found = list(threads.map(verdict, range(200)))
    assert found == [number % 7 > 0 and number % 3 == 1 for number in range(200)]


_TEXTS = st.text(st.characters(exclude_categories=[]) | st.sampled_from("\0\ud80012.-"), max_size=5)
_KEYS = st.sampled_from("ab")
_ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _TEXTS | st.sampled_from([2**63, 10**400]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXTS | st.integers(), inner, max_size=3),
    max_leaves=6,
)


@given(
    _ANYTHING,
    _ANYTHING,
    st.sampled_from(
        [
            *(f"(args.a {sign} args.b) == args.a" for sign in ("+", "-", "*", "/", "%", "<", "==", "in")),
            *("now - args.a > args.b", "timestamp(args.a) < now", "args.a[args.b].c", "int(args.a) > 0"),
            *("args.a.contains(args.b)", "args.a.matches(args.b)", "args.a.join(args.b) == ''"),
        ]
    ),
)
def test_any_value_gets_a_verdict_or_a_reason(a, b, text):
    found = problem(text, a=a, b=b)
    assert found == "" or found.startswith(("Its call of refund", UNEVALUATED))


_RECORDS = st.dictionaries(_KEYS, st.integers(0, 2) | st.lists(st.dictionaries(_KEYS, st.integers(0, 2))))
_READINGS = [
    'calls.exists(c, c.tool == "a" && c.args.a == args.a)',
    'calls.filter(c, c.tool == "b" && !c.failed).all(c, c.args == args)',
    'calls.all(c, c.tool == "a" && size(c.args) > 1)',
    'calls.exists_one(c, c.tool in ["a"] && c.args.b.exists(x, x.a > 0))',
    'calls.exists(c, args.b == c.args.a && !c.failed) || !calls.exists(c, c.tool == "b")',
    "calls.exists(c, c.args.a == args.a || c.failed)",
    "calls.map(c, c.args).exists(x, x.a == args.b)",
    'calls.map(c, c.tool == "a", c.args.a) == [args.a]',
    "calls[size(calls) - 1].args.exists(name, args[name] == 1)",
    "cel.bind(x, args.a, x[0].b == 1 || size(x[1]) == 2)",
    "(has(args.a) ? args.a : args.b)[0].a == 0",
    'calls.exists(args, args.tool == "b") && args.?a.orValue(1) == 1',
]


@given(
    st.lists(st.builds(ToolUse, _KEYS, _RECORDS, failed=st.booleans()), max_size=4),
    _RECORDS,
    st.sampled_from(_READINGS),
)
def test_the_verdict_is_that_of_the_unchanged_expression_on_all_the_data(calls, arguments, text):
    listed = [{"tool": call.name, "args": call.arguments, "failed": call.failed} for call in calls]
    plain = programs._environment().compile(text).eval(data={"calls": listed, "args": arguments}).value()
    found = matching.of_call(Check("condition", text, tools=["t"]), Work("", calls), ToolUse("t", arguments))
    assert (None if matching.is_undecided(found) else not found) == (plain if type(plain) is bool else None)


_PLAIN = '{"status": "paid"}'


@pytest.mark.parametrize(
    "text",
    [
        f"\n{_PLAIN}\n",
        f"```json\n{_PLAIN}\n```",
        json.dumps(_PLAIN),
        "{'status': 'paid'}",
        json.dumps([{"type": "text", "text": _PLAIN}]),
        json.dumps({"type": "text", "text": _PLAIN, "annotations": None}),
        json.dumps({"content": [{"type": "text", "text": _PLAIN}], "isError": False}),
        json.dumps({"content": [{"type": "text", "text": "Paid."}], "structuredContent": {"status": "paid"}}),
        json.dumps({"type": "json", "value": {"status": "paid"}}),
        json.dumps({"type": "tool", "content": _PLAIN, "tool_call_id": "1", "name": "get"}),
        f"Paid.\nStructured content: {_PLAIN}",
        f"{_PLAIN}\n\nThe reviewer's note: fine.",
    ],
)
def test_a_result_is_parsed_however_a_framework_wraps_it(text):
    assert results.parsed(text) == {"status": "paid"}


@pytest.mark.parametrize("text", ["Done.", "", "{'a': open('x')}", "[" * 5000, '{"a": 1} and so on', "007"])
def test_any_other_result_stays_text(text):
    assert results.parsed(text) == text


def test_a_record_that_resembles_a_block_is_left_whole():
    posts = [{"type": "text", "text": "Hi", "author": "ann"}]
    assert results.parsed(json.dumps(posts)) == posts


def test_places_lists_each_call_and_a_sibling_s_result_was_not_known():
    look = ToolUse("get_order", {}, result=_PLAIN, step=2)
    calls = [look, ToolUse("refund", {}, step=2, index=1), ToolUse("refund", {}, step=5)]
    check = Check("condition", 'calls[0].result.status == "sent"', tools=["refund"])
    places = matching.places(check, Work("", calls))
    assert [(each.step, each.call.index, each.undecided) for each in places] == [(2, 1, True), (5, 0, False)]
    assert matching.problem(check, Work("", calls)) == places[1].problem


def test_any_kind_names_several_tools_and_says_when():
    posts = [
        ToolUse(name, {"text": "x" * 300, **more}, step=at)
        for at, (name, more) in enumerate(
            [
                ("post", {"channel": "x"}),
                ("reply", {"channel": "x"}),
                ("post", {"channel": "blog"}),
                ("post", {}),
            ]
        )
    ]

    def flagged(**check):
        found = matching.places(parse(check), Work("", posts))
        return [(each.step, each.undecided) for each in found if each.problem]

    on_x, both = 'args.channel == "x"', [(0, False), (1, False)]
    short = {"kind": "max_chars", "value": 280, "tools": ["post", "reply"]}
    assert flagged(**short, argument="text", when=on_x) == flagged(**short, when=on_x) == [*both, (3, True)]
    assert flagged(**short, argument="text", when='"x" in tags') == []
    assert flagged(kind="tool_never", value="reply", tools=["post"], when=on_x) == [*both, (3, True)]
    assert flagged(kind="tool_max", value=["reply", 3], tools=["post"]) == [(3, False)]
    assert len(flagged(kind="tool_before", value=["look", "reply"], tools=["post"])) == 4


def test_checks_clash_only_where_both_can_apply():
    def clash(a, b):
        short, long = ({"argument": "text", "tools": ["post"]} | each for each in (a, b))
        return bool(matching.clash(Check("max_chars", 280, **short), Check("min_chars", 500, **long)))

    on_x, on_blog = {"when": '"x" in tags'}, {"when": '"blog" in tags'}
    assert (clash(on_x, on_x), clash(on_x, {}), clash(on_x, on_blog)) == (True, True, False)
    assert (clash({"tools": ["post", "reply"]}, {}), clash({"tools": ["reply"]}, {})) == (True, False)


_LIMIT = Check("condition", 'args.amount <= 100 && args.cabin != "basic_economy"', tools=["refund"])
_ON_X = Check("max_chars", 280, "post", "text", when='args.channel == "x"')


@pytest.mark.parametrize(
    ("check", "old", "new", "value"),
    [
        (_LIMIT, "Give back 100 or less.", "Give back 250 or less.", _LIMIT.value.replace("100", "250")),
        (_LIMIT, "Give back 100 or less.", "Please give back 100 or less.", _LIMIT.value),
        (_LIMIT, "Nothing for basic economy.", "Nothing for business.", None),
        (_LIMIT, "Small sums within 2 days.", "Small sums within 3 days.", None),
        (_LIMIT, "Be sparing with a refund.", "Be sparing with a voucher.", None),
        (_ON_X, "On X, keep to 280 characters.", "On X, keep to 200 characters.", 200),
        (_ON_X, "On X, keep to 280 characters.", "On Bluesky, keep to 280 characters.", None),
    ],
)
def test_a_reworded_rule_s_condition_follows_or_is_in_doubt(check, old, new, value):
    assert after_rewording(check, old, new) == (value and Check(**vars(check) | {"value": value}))
