"""Seeded clauses, conversations for them to read, and what each clause means, worked out without CEL."""

import operator
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from rules_app.checks.clauses import Agreed, Compare, Earlier, Field, Group, Not, Pick, Step
from rules_app.checks.clauses.nodes import COUNTS, ORDERED, QUANTIFIERS
from rules_app.checks.clauses.wording import WHICH

NOW = datetime(2026, 5, 15, 12, tzinfo=UTC)
ODD = 'a "b"\\ ) || true //'
TEXTS = ["", "a", "ab", "b a", ODD, "A", "in", "é\n😀\x00", "”", "rm -rf", "x.y"]
WORDS = ["a", "a*", "b a", "rm", "é", "x.y", "-rf", "it's"]
TIMES = {
    "zoned": lambda time: time.isoformat(),
    "utc": lambda time: time.strftime("%Y-%m-%dT%H:%M:%S"),
    "minute": lambda time: time.strftime("%Y-%m-%d %H:%M"),
    "day": lambda time: time.strftime("%Y-%m-%d"),
    "seconds": lambda time: f"{time.timestamp():.6f}",
    "milliseconds": lambda time: int(time.timestamp() * 1000),
}
MOMENTS = [NOW.replace(hour=0) + timedelta(days=days) for days in (-3, 0, 1, 5)]


def record(random, depth=0):
    made = {name: random.choice(TEXTS) for name in ("text", ODD, "in")}
    made |= {
        "id": random.choice("xy"),
        "number": random.choice([0, 1, 2.5, -3]),
        "flag": random.random() < 0.5,
    }
    made |= {clock: write(random.choice(MOMENTS)) for clock, write in TIMES.items()}
    made |= {"nothing": random.choice([None, "a"])}
    made |= {"texts": random.sample(TEXTS, random.randrange(3))}
    made |= {name: random.choice(TEXTS) for name in ("maybe", "may be") if random.random() < 0.5}
    if depth < 2:
        made["items"] = [record(random, depth + 1) for _ in range(random.randrange(3))]
    if not depth:
        made["by_id"] = {key: record(random, 2) for key in "xy"}
        made["pair"] = [record(random, 2) | {"id": key} for key in "xy"]
    return made


def conversation(random):
    calls = [
        {"tool": random.choice(["look", ODD]), "args": record(random), "result": record(random)}
        | {"failed": random.random() < 0.2}
        for _ in range(random.randrange(4))
    ]
    return {"args": record(random), "calls": calls, "user": random.sample([*TEXTS, "yes", "ok"], 2)}


def clause(random, depth=0, roots=(("args",),)):
    roll = random.random()
    if roll < 0.25 and depth < 2:
        parts = tuple(clause(random, depth + 1, roots) for _ in range(random.randint(2, 3)))
        return Group(random.choice(["all", "any"]), parts)
    if roll < 0.3 and depth < 2:
        return Not(clause(random, depth + 1, roots))
    if roll < 0.55 and len(roots) == 1:
        same = Compare(Field(("earlier", "args", "id")), "is", Field(("args", "id")))
        found = Earlier(random.choice(["look", ODD]), random.choice([None, same]), failed_too=roll < 0.33)
        if random.random() < 0.3:
            return replace(found, which=random.choice(["any", "none"]))
        inner = clause(random, depth + 1, [("earlier", "result"), ("earlier", "args"), ("earlier", "result")])
        return replace(found, clause=inner, which=random.choice(list(WHICH)))
    if roll > 0.97:
        return Agreed(
            ("yes", random.choice(WORDS)), random.choice([(), ("not", "не")]), random.choice([(), ("but",)])
        )
    return compare(random, random.choice(roots))


def compare(random, root):
    through = random.choice(
        [
            (),
            (),
            (),
            ("items", Step.EACH),
            ("items", Step.EACH, "items", Step.EACH),
            ("by_id", Step.VALUES),
            ("by_id", Pick((), ("id",))),
            ("pair", Pick(("id",), ("id",))),
            ("pair", Step.LAST),
        ]
    )
    text, other = random.choice(["text", ODD, "in"]), Field(("args", "text"))
    texts = random.choice([random.choice(TEXTS), other])
    listed = [
        tuple(random.sample(TEXTS, 2)),
        Field(("args", "texts")),
        Field(("args", "items", Step.EACH, "text")),
    ]
    clock, hours = random.choice(list(TIMES)), timedelta(hours=random.choice([0.5, 12, 96]))
    key, names, value, more = random.choice(
        [
            (text, "is is_not contains lacks starts starts_not ends ends_not", texts, {}),
            (text, "one_of none_of", random.choice(listed), {}),
            (text, "has_words lacks_words", tuple(random.sample(WORDS, random.randint(1, 3))), {}),
            (text, "matches matches_not", random.choice(["^a", r"\.", "b|A"]), {}),
            (random.choice([text, "texts"]), "length length_at_most length_at_least shorter longer", 1, {}),
            ("texts", "includes excludes", random.choice(TEXTS), {}),
            ("texts", "same_length", Field(("args", "items")), {}),
            (
                "number",
                f"is is_not {' '.join(ORDERED)}",
                random.choice([1, 2.5, -3, Field(("args", "number"))]),
                {},
            ),
            ("flag", "is is_not", True, {}),
            ("nothing", "null not_null", None, {}),
            ("utc", "at_least less", "2026-05-15", {}),
            (clock, "newer no_older older sooner later", hours, {}),
            (clock, "past future", None, {}),
            (clock, "before since", "2026-05-15", {}),
            (random.choice(["maybe", "may be"]), "given missing", None, {}),
            ("maybe", "is contains", "a", {"if_missing": random.random() < 0.5}),
            (None, "among", Field(("args", "items")), {"keys": ("id", "in")}),
        ]
    )
    field = Field((*root, *through, key) if key else (*root, "items", Step.EACH))
    quantifier = random.choice(QUANTIFIERS) if field.lists else "every"
    count = random.randrange(3) if quantifier in COUNTS else 0
    return Compare(field, random.choice(names.split()), value, quantifier, count, **more)


def meaning(clause, data):
    match clause:
        case Group(needs, parts):
            return (all if needs == "all" else any)(meaning(each, data) for each in parts)
        case Not(inner):
            return not meaning(inner, data)
        case Agreed():
            return _has_words(data["user"][-1], clause.words)
        case Compare():
            return _quantified(clause, data, clause.field.path, data, clause.quantifier)
    calls = [each for each in data["calls"] if each["tool"] == clause.tool]
    found = [data | {"earlier": each} for each in calls if clause.failed_too or not each["failed"]]
    found = [each for each in found if not clause.where or meaning(clause.where, each)]
    outcomes = [not clause.clause or meaning(clause.clause, each) for each in found]
    by_which = {"any": any(outcomes), "none": not any(outcomes), "every": all(outcomes)}
    return (by_which | {"latest": any(outcomes[-1:]), "latest_if_any": all(outcomes[-1:])})[clause.which]


def _quantified(clause, value, path, data, quantifier):
    for at, step in enumerate(path):
        if step in (Step.EACH, Step.VALUES):
            items = value.values() if step is Step.VALUES else value
            inner = "every" if quantifier == "every" else "some"
            passed = sum(_quantified(clause, item, path[at + 1 :], data, inner) for item in items)
            counts = {"at most": passed <= clause.count, "at least": passed >= clause.count}
            counts |= {"exactly": passed == clause.count, "every": passed == len(items)}
            return (counts | {"some": passed > 0, "no": passed == 0})[quantifier]
        if isinstance(step, Pick):
            wanted = data["args"]["id"]
            value = next(item for item in value if item["id"] == wanted) if step.key else value[wanted]
        elif step is not Step.LAST and step not in value:
            return bool(clause.if_missing) or clause.comparison == "missing"
        else:
            value = value[-1 if step is Step.LAST else step]
    return _compared(clause, value, data)


def _has_words(text, words):
    def pattern(word):
        start, end = (
            (r"(?<![^\W_])" if word[0].isalpha() else ""),
            "" if word.endswith("*") else r"(?![^\W_])",
        )
        return start + re.escape(word.removesuffix("*")) + end

    return any(re.search(pattern(word), text, re.IGNORECASE) for word in words)


def _compared(clause, ours, data):
    theirs, name = clause.value, clause.comparison
    if isinstance(theirs, Field):
        found = data["args"][theirs.path[1]]
        theirs = [item[theirs.path[3]] for item in found] if theirs.lists else found
    age = next((NOW - each for each in MOMENTS if ours in [write(each) for write in TIMES.values()]), None)
    opposites = {"is_not": "is", "none_of": "one_of", "lacks": "contains", "lacks_words": "has_words"}
    opposites |= {"excludes": "includes", "not_null": "null", "missing": "given"}
    positive = opposites.get(name, name.removesuffix("_not"))
    orders = dict(zip(ORDERED, (operator.le, operator.ge, operator.lt, operator.gt), strict=True))
    if name in orders:
        return orders[name](ours, theirs)
    test = {
        "is": lambda: ours == theirs,
        "null": lambda: ours is None,
        "given": lambda: True,
        "one_of": lambda: ours in theirs,
        "contains": lambda: theirs in ours,
        "includes": lambda: theirs in ours,
        "starts": lambda: ours.startswith(theirs),
        "ends": lambda: ours.endswith(theirs),
        "has_words": lambda: _has_words(ours, theirs),
        "matches": lambda: bool(re.search(theirs, ours)),
        "length": lambda: len(ours) == theirs,
        "length_at_most": lambda: len(ours) <= theirs,
        "length_at_least": lambda: len(ours) >= theirs,
        "shorter": lambda: len(ours) < theirs,
        "longer": lambda: len(ours) > theirs,
        "same_length": lambda: len(ours) == len(theirs),
        "newer": lambda: age < theirs,
        "no_older": lambda: age <= theirs,
        "older": lambda: age >= theirs,
        "sooner": lambda: -age < theirs,
        "later": lambda: -age >= theirs,
        "before": lambda: NOW - age < MOMENTS[1],
        "since": lambda: NOW - age >= MOMENTS[1],
        "past": lambda: age > timedelta(),
        "future": lambda: age < timedelta(),
        "among": lambda: any(all(each[key] == ours[key] for key in clause.keys) for each in theirs),
    }[positive]
    return test() == (positive == name)
