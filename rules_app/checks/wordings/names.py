"""Which of an agent's tools and arguments a few words mean: "looking the order up" is `get_order_details`."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from rules_app.checks.wordings.demands import listed
from rules_app.language.synonyms import sense
from rules_app.shapes.inference import Shape
from rules_app.shapes.links import Link


class Tool(Protocol):
    @property
    def arguments(self) -> Shape: ...

    @property
    def result(self) -> Shape: ...

    @property
    def links(self) -> list[Link]: ...


Tools = Mapping[str, Tool]

_ALIKE = """
    get look lookup check fetch read retrieve view | update change modify edit modification
    | cancel cancellation | delete deletion | transfer escalate
"""
_SAME = {sense(word): sense(group.split()[0]) for group in _ALIKE.split("|") for word in group.split()}
_GET = sense("get")


def words(text: str) -> list[str]:
    """Equal for a name and for the plain words that say it."""
    parts = re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*|[^\W_]+", re.sub(r"'s\b", "", text))
    plain = (sense(re.sub(r"(?<=\w{3})ed$", "", part.lower())) for part in parts)
    return [_SAME.get(word, word) for word in plain]


_FILLERS = set(words("a an the any their its your our up details info information data first"))
_PRONOUNS = set(words("it them one"))
# They add nothing to the noun that follows: to issue a refund is to refund.
_LIGHT = set(words("make issue process do perform give create send"))
_CHANGING = set(
    words(
        "add book buy cancel charge close create delete exchange issue merge pay place post publish refund "
        "reset restore resume return send set submit update write"
    )
)
_VERBS = {_GET, *_CHANGING, *words("find list search transfer")}
_ANY_CHANGE = re.compile(
    r"(?:(?:making|you make|make) )?(?:any |a )?changes?|(?:changing|you change|change) anything",
    re.IGNORECASE,
)
_CALLING = re.compile(
    r"(?:you )?(?:(?:any |each |every |a )?calls? (?:of|to)|(?:call|invok|(?P<vague>us|runn?))(?:e|ing)?) ",
    re.IGNORECASE,
)
_NAME = re.compile(r"(?:the )?(`?)([A-Za-z][\w.:-]*)(\(\))?\1( tool)?", re.IGNORECASE)


class Named(NamedTuple):
    tools: list[str]
    # The words for what is acted on, such as "order", if the tools were named in plain words.
    thing: frozenset[str] = frozenset()


def tools_in(said: str, tools: Tools, thing: frozenset[str] = frozenset(), *, one: bool = False) -> Named:
    """No tools unless each of the things listed names some. `thing` is what "it" stands for."""
    if _ANY_CHANGE.fullmatch(said):
        return Named([name for name in tools if _verb(name) in _CHANGING])
    called, found = _CALLING.match(said), []
    # Backwards, since in "cancelling or changing an order" the last has the object of both.
    for part in reversed(listed(said[called.end() :] if called else said.removeprefix("you "))):
        name = _by_name(part, tools, called=bool(called))
        # "Never use snake_case" names no tool.
        if name in tools or (name and (part.endswith(" tool") or not (called and called["vague"]))):
            found.append(name)
            continue
        meant = _in_plain_words(part, tools, thing, one=one)
        if not meant.tools:
            return Named([])
        found, thing = found + meant.tools, meant.thing
    return Named(sorted(set(found)), thing)


def _by_name(said: str, tools: Tools, *, called: bool) -> str:
    if not (found := _NAME.fullmatch(said)):
        return ""
    name = found[2]
    if known := [each for each in tools if name.lower() in (each.lower(), _own_name(each).lower())]:
        return name if name in known else known[0] if len(known) == 1 else ""
    # A tool that must never be called may never have been. With brackets or a dot, it is a function in code.
    spelt = found[4] or re.search(r"[a-z\d](?:_+[a-z]|[A-Z][a-z])", name)
    a_verb = not tools and words(name)[0] in _VERBS and not name.endswith(("ing", "s"))
    return name if (spelt or (called and (found[1] or a_verb))) and not (found[3] or "." in name) else ""


def _in_plain_words(said: str, tools: Tools, thing: frozenset[str], *, one: bool) -> Named:
    wanted = [word for word in words(said) if word not in _FILLERS]
    meant = set(wanted) - _PRONOUNS
    if not meant:
        return Named([])
    if len(meant) == 1 and thing:
        about_it = [name for name in tools if _does(name, tools[name], meant | thing)]
        if about_it or set(wanted) & _PRONOUNS:
            meant |= thing
    found = [name for name in tools if _does(name, tools[name], meant)]
    if not found and wanted[0] in _LIGHT:
        meant -= {wanted[0]}
        found = [name for name in tools if meant and _verb(name) != _GET and _does(name, tools[name], meant)]
    # "Before editing" means one tool that is named so, or tools that all edit the same kind of thing.
    if len(found) > 1 and (one or (len(meant) == 1 and set.intersection(*map(name_words, found)) == meant)):
        found = [name for name in found if name_words(name) == meant]
    return Named(found, frozenset(meant - {_verb(name) for name in found}))


def _does(name: str, tool: Tool, meant: set[str]) -> bool:
    """The words must hold the tool's verb: "an order" does not mean cancelling one."""
    own = name_words(name)
    if len(own) == 1:
        # `Read` says what it reads only in its argument `file_path`.
        own |= {words(argument)[0] for argument in records(tool)}
    return (meant <= own and _verb(name) in meant) or (_verb(name) in _LIGHT and meant == own - {_verb(name)})


def looks_up(name: str) -> bool:
    return _verb(name) == _GET


def among(said: str, values: list[str]) -> str:
    """The value as the calls spell it: "basic economy" is `basic_economy`."""
    return next((value for value in values if words(value) == words(said)), "")


def records(tool: Tool) -> list[str]:
    """The arguments that say what a call is about."""
    return [name for name in tool.arguments.fields if re.search(r"[a-z](?:_id|Id|_number|_path)$", name)]


def name_words(name: str) -> set[str]:
    return set(words(_own_name(name))) - _FILLERS


def _verb(name: str) -> str:
    parts = words(_own_name(name))
    return next((word for word in parts if word in _VERBS), parts[0] if parts else "")


def _own_name(name: str) -> str:
    """Without its server's, as in `mcp__shop__get_order`."""
    return re.split(r"__|[.:/]", name)[-1]


def arguments_in(said: str, tools: Tools, *types: str) -> dict[str, str]:
    """By tool, the argument of one of those types that the words name, as "the refund amount" does."""
    meant = set(words(re.sub(r"(?i)\b(?:number of|of|in|for|per|each|every)\b", " ", said))) - _FILLERS
    found = {}
    for name, tool in tools.items():
        for argument, shape in tool.arguments.fields.items():
            own = set(words(argument))
            if shape.type in types and own and own <= meant <= own | set(words(name)):
                found[name] = argument
    return found
