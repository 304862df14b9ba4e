"""Rules about calls: their order, their number, a limit on an argument, a yes first, a record's state."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rules_app.checks.clauses import Agreed, Clause, Compare, Earlier, Field, to_cel
from rules_app.checks.kinds import Check
from rules_app.checks.wordings import names
from rules_app.checks.wordings.demands import NEVER, VALUE, listed
from rules_app.checks.wordings.names import Named, Tools, tools_in, words

_USER = r"(?:the |a )?(?:user|customer|client|caller)"
_YES = (
    rf"(?:(?:an?|their|explicit|clear|{_USER}(?:'s)?) )*"
    rf"(?:confirmation|consent|permission|go-ahead|ok|\"?yes\"?)(?: from {_USER})?"
)
_ASK = (
    rf"(?:(?:ask(?:ing)?(?: {_USER})? for|get(?:ting)?|obtain(?:ing)?|wait(?:ing)? for|require) {_YES}"
    rf"|(?:ask(?:ing)?|confirm(?:ing)?)(?: (?:with )?{_USER})?(?: to confirm)?|check(?:ing)? with {_USER})"
    r"(?: first)?"
)
_AGREES = (
    rf"(?:{_USER} (?:has )?(?:explicitly )?(?:confirm(?:s|ed)|agree[sd]|(?:says|said) \"?yes\"?)|{_YES})"
)
_SMALL = "zero one two three four five six seven eight nine ten".split()  # noqa: SIM905
_NUMBER = (
    rf"(?P<sign>[$€£])?(?P<number>\d{{1,3}}(?:,\d{{3}}){{1,4}}|\d{{1,12}}(?:\.\d{{1,6}})?|{'|'.join(_SMALL)})"
    r"(?P<unit> (?:dollars|euros|pounds|usd|eur|gbp))?"
)
_BOUNDS = {
    "at_most": rf"at most|up to|(?:a )?max(?:imum)?(?: of)?|<=|≤|(?:limited to|capped at)"
    rf"|(?:no|{NEVER})(?: be| go)? (?:exceed|over|above|(?:more|greater|higher) than)",
    "less": r"under|below|less than|fewer than|<",
    "at_least": rf"at least|(?:a )?min(?:imum)?(?: of)?|>=|≥"
    rf"|(?:no|{NEVER})(?: be)? (?:under|below|less than)",
}
_BOUND = "(?:" + "|".join(f"(?P<{name}>{said})" for name, said in _BOUNDS.items()) + ")"
_BEYOND = r"(?P<at_most>(?:of |for )?(?:more than|over|above|greater than|exceeding))"
_IS = r"(?: (?:must|should|may|can|has to|is|are))?(?: (?:be|stay))?"
_IN_STATE = rf"(?:its|the|their) (?P<field>[\w ]+?) is {VALUE}"
_MONEY = ("amount", "total", "price", "sum")
_ANSWERING = re.compile(r"(?:you )?(?:answer|reply|respond)(?:ing)?", re.IGNORECASE)
_LONGEST = 300
Said = dict[str, Any]


def suggest(demand: str, tools: Tools) -> Check | None:
    for wordings, build in _WORDINGS if len(demand) <= _LONGEST else ():
        for wording in wordings:
            found = re.fullmatch(wording, demand, re.IGNORECASE)
            if found and (check := build(found.groupdict() | {"whole": demand}, tools)):
                return check
    return None


def _condition(clause: Clause, tools: list[str]) -> Check | None:
    return Check("condition", to_cel(clause), tools=tools) if tools else None


def _confirmed(said: Said, tools: Tools) -> Check | None:
    return _condition(Agreed(), tools_in(said["then"], tools).tools)


def _in_order(said: Said, tools: Tools) -> Check | None:
    first = tools_in(said["first"], tools, one=True)
    # In "Call lookup before refund", both are called.
    calling = "call " * (said["first"].lower().startswith("call ") and " " not in said["then"])
    then = tools_in(calling + said["then"], tools, first.thing)
    if then.thing and not first.thing:
        first = tools_in(said["first"], tools, then.thing, one=True)
    if len(first.tools) != 1 or first.tools[0] in then.tools:
        return None
    if _ANSWERING.fullmatch(said["then"]) and not then.tools:
        return Check("condition", to_cel(Earlier(first.tools[0])))
    if same := _same_record(first, then, tools):
        return _condition(Earlier(first.tools[0], same), then.tools)
    if len(then.tools) == 1:
        return Check("tool_before", [*first.tools, *then.tools])
    return _condition(Earlier(first.tools[0]), then.tools)


def _same_record(first: Named, then: Named, tools: Tools) -> Compare | None:
    """Looking one order up says nothing of another."""
    involved = [tools.get(name) for name in (*first.tools, *then.tools)]
    shared = set.intersection(*(set(names.records(tool)) if tool else set() for tool in involved))
    for argument in sorted(shared):
        if words(argument)[0] in first.thing:
            return Compare(Field(("earlier", "args", argument)), "is", Field(("args", argument)))
    return None


def _in_state(said: Said, tools: Tools) -> Check | None:
    """As the latest look-up of the same record showed it."""
    then, found = tools_in(f"{said['then']} {said.get('thing') or ''}".strip(), tools), []
    for name in tools if then.thing else ():
        first = Named([name], then.thing)
        if name in then.tools or not names.looks_up(name) or not (same := _same_record(first, then, tools)):
            continue
        for field, shape in tools[name].result.fields.items():
            values = [names.among(each, shape.common) for each in listed(said["value"])]
            if all(values) and words(said.get("field") or field) == words(field):
                state = Compare(Field(("earlier", "result", field)), "one_of", tuple(values))
                state = replace(state, comparison="is", value=values[0]) if len(values) == 1 else state
                if said.get("banned"):
                    other = replace(state, comparison="is_not" if len(values) == 1 else "none_of")
                    found.append(Earlier(name, same, other, "latest_if_any"))
                else:
                    found.append(Earlier(name, same, state, "latest"))
    return _condition(found[0], then.tools) if len(found) == 1 else None


def _never(said: Said, tools: Tools) -> Check | None:
    # "Never cancel it" and "don't delete the project" are about one thing, and not about the tool.
    if re.search(r"\b(?:it|them|the (?!\S+ tool))", said["then"], re.IGNORECASE):
        return None
    first, *others = tools_in(said["then"], tools).tools or [""]
    # "Avoid snake_case" names no tool.
    meant = first in tools or (first and re.search(r"(?i)\b(?:call|invok|tool\b)", said["whole"]))
    return Check("tool_never", first, tools=others) if meant else None


def _so_often(said: Said, tools: Tools) -> Check | None:
    # "Refund an order only once" is once for each order, which a count of calls does not say.
    named = tools_in(said["then"], tools)
    times = _number(said) if said["number"] else 1 if said["word"].lower() == "once" else 2
    fits = len(named.tools) == 1 and not named.thing and isinstance(times, int)
    return Check("tool_max", [named.tools[0], times]) if fits else None


def _number(said: Said) -> int | float:
    written = said["number"].lower().replace(",", "")
    return _SMALL.index(written) if written in _SMALL else float(written) if "." in written else int(written)


def _limit(said: Said, tools: Tools) -> Check | None:
    """Of a number, or of how many items a list has."""
    bound, number = next(name for name in _BOUNDS if said.get(name)), _number(said)
    what = " ".join(filter(None, [said.get("then"), said.get("what")]))
    what = re.sub(r"(?i)^(?:call|use) |\b(?:with|(?:can |may |must )?(?:have|include))\b", "", what)
    found = names.arguments_in(what, tools, "integer", "number", "array")
    if not found and not (said.get("then") and said.get("what")):
        # "Never refund more than $100" names no argument, and a sum of money is meant.
        for name in tools_in(what, tools).tools:
            fields = tools[name].arguments.fields if name in tools else {}
            sums = [each for each in _MONEY if each in fields and fields[each].type in ("integer", "number")]
            if len(sums) != 1:
                return None
            found[name] = sums[0]
    if not found and (spelt := re.fullmatch(r"(?:the )?(\S+?)(?:'s |\.| )`?(\w+)`?", what)):
        found = {name: spelt[2] for name in tools_in(spelt[1], {}).tools if name not in tools}
    shapes = [tools[name].arguments.fields[argument] for name, argument in found.items() if name in tools]
    lists, money = {shape.type == "array" for shape in shapes}, said["sign"] or said["unit"]
    if len(set(found.values())) != 1 or len(lists) > 1:
        return None
    [argument] = set(found.values())
    if money and (True in lists or re.search(r"(?i)cents|minor", argument)):
        return None
    if True in lists:
        bound = {"at_most": "length_at_most", "at_least": "length_at_least", "less": "shorter"}[bound]
    optional = any(shape.optional for shape in shapes) and "least" not in bound
    limit = Compare(Field(("args", argument)), bound, number, if_missing=optional or None)
    return _condition(limit, list(found))


_WORDINGS: list[tuple[list[str], Callable[[Said, Tools], Check | None]]] = [
    (
        [
            rf"{_ASK} before (?P<then>.+)",
            rf"before (?P<then>.+), (?:always )?{_ASK}",
            rf"{NEVER} (?P<then>.+) without (?:first )?(?:{_ASK}|{_YES})",
            rf"{NEVER} (?P<then>.+) (?:unless|until|before) {_AGREES}",
            rf"(?:only (?=.* (?:after|if|once|when|with) )|(?=.* only ))(?P<then>.+?)(?: only)? "
            rf"(?:after|if|once|when|with) (?:{_AGREES}|{_ASK})",
            rf"(?P<then>.+) (?:needs|requires) {_YES}(?: first)?",
        ],
        _confirmed,
    ),
    (
        [
            rf"{NEVER} (?P<then>.+) (?:without|before) (?:first )?(?P<first>.+?)(?: first)?",
            r"(?:first,? )?(?P<first>.+?)(?: first,?)? (?:before|prior to) (?P<then>.+)",
            r"before (?P<then>.+), (?:always |first )*(?P<first>.+?)(?: first)?",
            r"only (?P<then>.+) after (?P<first>.+)",
            r"(?P<then>.+) only after (?P<first>.+)",
            r"(?P<first>\S+) (?:must|should) (?:be called|come|run) before (?P<then>\S+)",
        ],
        _in_order,
    ),
    (
        [
            rf"only (?P<then>.+) (?:if|when) {_IN_STATE}",
            rf"(?P<then>.+) only (?:if|when) {_IN_STATE}",
            rf"{NEVER} (?P<then>.+) unless {_IN_STATE}",
            rf"(?P<banned>{NEVER}) (?P<then>.+) (?:if|when|whose) (?:its |the )?(?P<field>\w+) is {VALUE}",
            rf"(?P<thing>.+) can only be (?P<then>\w+) (?:if|when) {_IN_STATE}",
            r"(?:only |(?=\w+ only ))(?P<then>\w+) (?:only )?(?:an? )?(?P<value>[\w ]+) (?P<thing>\w+)",
            rf"(?P<banned>{NEVER}) (?P<then>\w+) (?:an? )?(?P<value>[\w ]+) (?P<thing>\w+)",
        ],
        _in_state,
    ),
    (
        [
            rf"(?:{NEVER} (?=.* more than )|(?!.* more than ))(?P<then>.+) (?:at most|only|more than) "
            rf"(?:(?P<word>once|twice)|{_NUMBER} times)(?: per (?:task|run))?"
        ],
        _so_often,
    ),
    (
        [
            rf"(?:keep )?(?P<what>.+?){_IS} {_BOUND} {_NUMBER}",
            rf"(?:(?P<then>.+?){_IS} )??{_BOUND} {_NUMBER} (?P<what>.+)",
            rf"(?:limit|cap) (?P<what>.+) (?P<at_most>to|at) {_NUMBER}",
            rf"(?:the )?(?P<at_most>max(?:imum)?) (?P<what>.+?)(?: is| of|:)? {_NUMBER}",
            rf"(?:{NEVER}|no) (?P<then>.+?) {_BEYOND} {_NUMBER}(?: (?P<what>.+))?",
        ],
        _limit,
    ),
    ([rf"{NEVER} (?P<then>.+?)(?: again| at all)?", r"(?P<then>\S+) must never be called"], _never),
]
