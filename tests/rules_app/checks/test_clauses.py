"""A condition's sentence says what its CEL does, as the library that evaluates it sees it."""

import json
import re
from random import Random

import pytest
from django.http import QueryDict

from rules_app.checks import conditions
from rules_app.checks.builder import controls
from rules_app.checks.builder.choices import Choices
from rules_app.checks.builder.picker import Picker
from rules_app.checks.clauses import Agreed, described, from_cel, sentence, to_cel
from rules_app.checks.kinds import Check
from rules_app.checks.work import Said, ToolUse, Work
from rules_app.shapes.inference import infer
from rules_app.shapes.links import ToolShape
from tests.rules_app.checks import random_clauses as made
from thrice.core.errors import Invalid

LOOKED = 'calls.filter(c, c.tool == "get_order" && !c.failed && c.args.id == args.id)'


def evaluated(cel, data):
    """True, false, or None if it cannot be evaluated."""
    calls = [
        ToolUse(each["tool"], each["args"], failed=each["failed"], result=json.dumps(each["result"]))
        for each in data.get("calls", [])
    ]
    work = Work("", calls, said=[Said("user", text, 1) for text in data["user"]], now=made.NOW)
    try:
        return conditions.holds(cel, work, ToolUse("act", data.get("args", {}), at=made.NOW))
    except (conditions.Unevaluated, Invalid):
        return None


def some(count, seed):
    """Clauses that fit within a condition's length."""
    random = Random(seed)
    clauses = (made.clause(random) for _ in range(count))
    return [each for each in clauses if len(to_cel(each)) < 1500]


@pytest.fixture(scope="module")
def conversations():
    random = Random(1)
    # NUL cannot be stored, so no result holds one.
    return json.loads(json.dumps([made.conversation(random) for _ in range(4)]).replace("\\u0000", ""))


def test_the_cel_of_a_clause_means_what_the_clause_does(conversations):
    outcomes = set()
    for clause in some(200, seed=2):
        for data in conversations:
            outcomes.add(expected := made.meaning(clause, data))
            assert evaluated(to_cel(clause), data) is expected, to_cel(clause)
    assert outcomes == {True, False}


def test_what_is_read_back_means_the_same_and_no_two_meanings_share_a_sentence(conversations):
    meanings = {}
    for clause in some(700, seed=3):
        read = from_cel(to_cel(clause))
        assert read, to_cel(clause)
        assert from_cel(to_cel(read)) == read
        outcomes = [made.meaning(clause, data) for data in conversations]
        if read != clause:
            assert [evaluated(to_cel(read), data) for data in conversations] == outcomes, to_cel(clause)
        assert meanings.setdefault(sentence(read), outcomes) == outcomes, sentence(read)


def test_altered_cel_is_read_as_what_it_now_does_or_not_at_all(conversations):
    random, read = Random(4), 0
    kinds = [
        "&& ||",
        "all exists filter map",
        "== != <= >= < >",
        "c item item2 args found other one",
        "0 1 2",
    ]
    swaps = {token: kind.split() for kind in kinds for token in kind.split()} | {"!": ["", "!!"]}
    for clause in some(500, seed=5):
        tokens = re.findall(r'"(?:[^"\\]|\\.)*"|\w+|&&|\|\||[=!<>]=|\S', to_cel(clause))
        for at in random.choices([at for at, token in enumerate(tokens) if token in swaps], k=2):
            tokens[at] = random.choice(swaps.get(tokens[at], ["!"]))
        altered = re.sub(r"(?<=\d) \. (?=\d)", ".", " ".join(tokens))
        if again := from_cel(altered):
            read += 1
            for data in conversations[:2]:
                assert evaluated(altered, data) in (None, evaluated(to_cel(again), data)), altered
    assert read > 60


def sent_back(picker):
    """What a browser posts for a picker that nobody has touched."""
    data = QueryDict(mutable=True)
    data["value-drawn"] = picker.drawn
    data.update({f"value-needs-{group}": needs for group, needs in picker.needs.items()})
    for _, _, rows in controls.groups(picker, lambda _: None, {}):
        for each in rows:
            data.appendlist("value-row", f"{each.row.number} {each.row.group}")
            for name, value in (
                each.hidden | {one.name: one.value for one in each.main + each.further}
            ).items():
                data.setlist(f"value-{each.row.number}-{name}", value if isinstance(value, list) else [value])
    return data


def test_opening_a_condition_in_the_form_and_saving_it_changes_nothing():
    nothing_known, as_rows = Choices({}, ["act"]), 0
    for clause in some(400, seed=6):
        cel = to_cel(clause).replace(" && ", "  &&\n")
        opened = Picker("value", cel, QueryDict(), nothing_known)
        as_rows += not opened.by_hand
        assert Picker("value", cel, sent_back(opened), nothing_known).cel == cel
    assert as_rows > 200


def test_whatever_its_inputs_hold_the_form_is_drawn_again():
    random = Random(7)
    shape = infer([(made.record(random), task) for task in "ab"])
    choices = Choices({name: ToolShape(name, shape, shape, [], 2) for name in ("act", "look")}, ["act"])
    forms = [sent_back(Picker("value", to_cel(each), QueryDict(), choices)) for each in some(150, seed=8)]
    odd = [
        "",
        "-",
        "1e999",
        "\x00",
        '["","args"]',
        '["","args",0,[[],[]]]',
        '["look","earlier"]',
        "[[]]",
        "given",
    ]
    for data in forms:
        other = random.choice(forms)
        for name in random.choices(list(data), k=3):
            data[name] = random.choice([*odd, other.get(name, ""), other.get(name, "")])
        data["value-drawn"] = Picker("value", "", QueryDict(), choices).drawn
        picker = Picker("value", "", data, choices)
        again = Picker("value", picker.cel, sent_back(picker), choices)
        assert again.cel == picker.cel


@pytest.mark.parametrize(
    ("cel", "said"),
    [
        ("args.amount<=100", "amount is at most 100"),
        ("args['a b'].size() <= 280", "“a b” has a length of at most 280"),
        ("!args.force", "force is false"),
        ("'vip' in tags", "the list of tags includes “vip”"),
        (r'!args.command.matches("(?i)\\b(npm|yarn)\\b")', "command has none of the words “npm”, “yarn”"),
        ("!has(args.tip) || args.tip < 5.5", "tip is missing or is less than 5.5"),
        (
            'size(args.pay.filter(p, p.id.startsWith("gift"))) <= 1',
            "pay has at most 1 item whose id starts with “gift”",
        ),
        (f"size({LOOKED}) > 0", "get_order has already succeeded with the same id"),
        ('!calls.exists(x, x.tool == "refund")', "refund has not yet been tried"),
        (
            f'{LOOKED}.all(o, o.result.lines.all(c, c.day >= "2026-05-15"))',
            "every earlier get_order with the same id, if there is any, shows that"
            " the day of every item of its lines is on or after 2026-05-15",
        ),
        (
            f'{LOOKED}.exists(c, now - timestamp(c.result.at) < duration("60m") || args.n <= c.result.n)',
            "some earlier get_order with the same id shows that"
            " its at is less than 1 hour old or this call’s n is at most its n",
        ),
        ("args.a == 1 || args.b == 2 && args.c == 3", "a is 1 or (b is 2 and c is 3)"),
        ('args.a == "x” or a is “y"', "a is “x\\” or a is “y”"),
        (to_cel(Agreed()), "the user’s last message says yes"),
    ],
)
def test_hand_written_cel_reads_as_a_sentence(cel, said):
    assert described(cel) == said


@pytest.mark.parametrize(
    "cel",
    [
        "args.a + args.b <= 100",
        "args.a == 1 // or 2",
        "args.items.all(i, i.paid <= i.price)",
        "args.items.all(args, args.a == 1) ? true : false",
        'calls.exists(c, c.tool == "a" || c.tool == "b")',
        "args.items.all(i, i.parts.exists(p, p.ok))",
        "(" * 2000 + "args.a" + ")" * 2000,
    ],
)
def test_other_cel_is_shown_as_it_is(cel):
    assert described(cel) == cel


@pytest.mark.parametrize(
    ("message", "agreed"),
    [
        ("Yes, please.", True),
        ("OK", True),
        ("I don’t need insurance, so go ahead.", True),
        ("It is a lot, but yes.", True),
        ("Yes, but make it Tuesday.", False),
        ("Okay. Wait, what does it cost?", False),
        ("No, don’t proceed.", False),
        ("I do not want to proceed", False),
        ("Can you confirm the price?", False),
        ("Before I confirm, what is the fee?", False),
        ("I booked it yesterday.", False),
        (None, False),
    ],
)
def test_a_yes_is_one_that_is_not_taken_back(message, agreed):
    assert evaluated(to_cel(Agreed()), {"user": ["Yes.", message] if message else []}) is agreed


@pytest.mark.parametrize(
    ("message", "agreed"),
    [("Да, конечно", True), ("Когда?", False), ("не да", False), ("はいお願いします", True)],
)
def test_the_words_for_yes_can_be_of_any_language(message, agreed):
    clause = Agreed(("да", "はい"), ("не",), ())
    assert (evaluated(to_cel(clause), {"user": [message]}), from_cel(to_cel(clause))) == (agreed, clause)


def test_a_loop_that_ends_early_leaves_nothing_for_a_later_field_to_read():
    data = {"args": {"ids": [{"n": 1}, {"n": 2}], "n": 7}, "user": []}
    assert evaluated("args.ids.exists(i, i.n == 1) && cel.bind(x, args.n, x) == 7", data) is True


def test_a_check_reads_as_its_sentences():
    check = Check("condition", "size(args.text) <= 280", tools=["post", "reply"], when='args.channel == "x"')
    assert str(check) == "Before post or reply, when channel is “x”: text has a length of at most 280"
