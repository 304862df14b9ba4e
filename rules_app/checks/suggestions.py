"""Suggests a check that says all that a rule says, and nothing more.

Every clause must be the check itself, or a mere remark or title. A word that is left over may be a condition,
an object or a part of the answer ("unless asked", "to competitors", "the subject line"), so then none is.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rules_app.checks import marks, repairs
from rules_app.checks.kinds import Check
from rules_app.checks.matching import in_text
from rules_app.checks.wordings import calls, cases, commands, demands, errors
from rules_app.checks.wordings.names import Tools
from rules_app.language import particulars

# The grammar reads a clause in lower case, with a space after each word and Q in place of each quotation.
_QUOTED = re.compile(r"""["“]([^"“”\n]{1,200})["”]|(?<!\w)['‘]([^\n]{1,200}?)['’](?!\w)""")
_BREAK = re.compile(
    r"[.;:!\n]+(?!\d)|,(?!\d| *(?:(?:or|and|nor) )?(?:Q|hash|emoji|exclam|link|url))| [-–—] |—"
)
_WHOLE = (
    r"(?:(?:the|your|our|my|a|an|each|every|all|any) )*(?:(?:whole|entire|final|SCOPE) )*"
    r"(?:(?:answer|response|output|message|post|tweet|text|email)s?|repl(?:y|ies)|it|them|anything) "
)
_WHERE = (
    rf"(?:(?:in|from|to|into|of|throughout|with) {_WHOLE}|(?:on|for) SCOPE "
    r"|(?:anywhere|at all|ever|again|here|please|in total|long|out|off) )*"
)
_DO = (
    r"(?:(?:please|always|also|just|make sure(?: that| to)?|ensure|you|we|must|should|can|may) "
    rf"|{_WHOLE})*"
)
_NOT = r"(?:never|don't|do not|not|cannot|can't|mustn't|shouldn't|avoid|stop) (?:ever )?"
_USE = r"(?:us(?:e|ing)|add(?:ing)?|includ(?:e|ing)|put(?:ting)?|contain|have|insert|writ(?:e|ing)) "
_SAY = rf"(?:{_USE}|(?:say|mention)(?:ing)? )"
_NAMES = {
    "hashtags": r"hash ?tags?",
    "emoji": r"emojis?",
    "exclamation_marks": r"exclamation (?:mark|point)s?|exclamations",
    "links": r"(?:hyper)?links?|urls?",
}
_MARK = rf"(?:{'|'.join(_NAMES.values())}) "
_MARKS = rf"(?:(?:any|all|an?) )?{_MARK}(?:(?:or |and |nor |no )*{_MARK})*"
_THE_WORDS = r"(?:(?:the |any of the |these )?(?:following )?(?:key)?(?:word|phrase|term)s? )"
_QS = r"Q (?:(?:or |and |nor )?Q )*"
_DROP = r"(?:drop|remove|omit|skip|cut|lose|leave out) "
_BANNED = (
    r"(?:(?:are|is) (?:(?:not|never) (?:allowed|permitted)|banned|forbidden|prohibited)"
    r"|(?:aren't|isn't) (?:allowed|permitted)|(?:must|should) (?:not|never) be used) "
)
_BANS = {
    # "Drop a link" asks for one, and "remove the link" is about that link alone.
    "forbid_marks": (
        rf"{_DO}(?:{_NOT}(?:{_USE})?|no (?:more )?|(?:{_USE})no |{_DROP}(?!an? )(?:the (?!(?:link|url) ))?"
        rf"|(?:leave|keep) (?=.* (?:out|off) )(?:the (?!(?:link|url) ))?){_MARKS}(?:allowed )?{_WHERE}"
        rf"|{_MARKS}{_BANNED}{_WHERE}"
    ),
    "forbid_words": (
        rf"{_DO}(?:{_NOT}(?:say|saying|use|using|write|writing) |(?:{_NOT}{_SAY}?|{_DROP}){_THE_WORDS})"
        + _QS
        + _WHERE
    ),
}
_REQUIRED = rf"{_DO}(?:include|contain|use|mention) {_THE_WORDS}Q (?:(?:and )?Q )*{_WHERE}"
_EDGES = {
    kind: (
        rf"{_DO}(?:(?:don't|do not|never) forget to |remember to )?(?:{verbs})s? (?:{_WHOLE})?(?:off )?"
        rf"(?:with |as )(?:exactly )?(?:(?:the|this) (?:exact )?(?:word|words|phrase|line|sentence) )?Q "
    )
    for kind, verbs in {"starts_with": "start|begin|open", "ends_with": "end|close|finish|sign"}.items()
}
_UNITS = {"char": "chars", "word": "words", "bull": "items", "list": "items", "sect": "sections"}
_COUNT = r"(?P<count>[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d{0,6})"
_UNIT = r"(?P<unit>char(?:acter)?|word|bullet(?: point)?|list item|section)s? "
_SIZE = r"(?:keep|write|use|be|stay|have|contain|include|make|give|answer|reply|respond|go|run|fit|limit) "
_BETWEEN = rf"(?:{_SIZE}(?:{_WHOLE})?(?:(?:to|in|with|of) )?)?"
_AT_MOST = r"at most|up to|under|below|within|(?:a )?max(?:imum)?(?: of)?"
_BEYOND = r"(?:(?:more|longer) than|over|above|beyond)"
_SHORT_OF = r"(?:fewer|less|shorter) than"
# For each kind's prefix and what to add to the number: the words before the number, and those after the unit.
_BOUNDS = [
    (
        "max_",
        0,
        rf"{_BETWEEN}(?:{_AT_MOST}|no {_BEYOND}) ",
        "",
    ),
    ("max_", 0, rf"{_NOT}(?:{_BETWEEN}{_BEYOND}|exceed) ", ""),
    ("max_", 0, rf"(?:(?:limit|keep|cap) {_WHOLE}(?:to|at)|fit (?:in|into)|(?:the )?limit is) ", ""),
    (
        "max_",
        0,
        rf"{_BETWEEN}(?:(?:under|within) the )?",
        r"(?:or (?:less|fewer)|max(?:imum)?|at most|limit) ",
    ),
    ("max_", 0, r"(?=[\d,]+ char)", ""),
    ("max_", -1, rf"{_BETWEEN}{_SHORT_OF} ", ""),
    ("min_", 0, rf"{_BETWEEN}(?:at least|(?:a )?minimum(?: of)?|no {_SHORT_OF}) ", ""),
    ("min_", 0, rf"{_NOT}{_BETWEEN}(?:{_SHORT_OF}|under|below) ", ""),
    ("min_", 0, _BETWEEN, r"(?:or more|minimum|at least) "),
    ("", 0, rf"{_BETWEEN}exactly (?=[\d,]+ (?:bull|list|sect))", ""),
]
# Beside an upper limit, this asks for nothing more.
_BRIEF = rf"{_DO}(?:be|keep {_WHOLE[:-1]}) (?:short|brief|concise) "
_REMARK = (
    rf"(?:(?:because|but|and) )?(?:(?:(?:it|this|that)(?:'s| is| was) )?(?:far |way )?too \w+ "
    rf"|(?:it|this|that|they|these|{_MARK[:-1]}) (?:look|sound|seem|feel|read)s? (?:too |so |very )?\w+ "
    r"|(?:it|this|that) (?:is|was|has|had|ran to) [\d,]+ \w+ "
    r"|(?:please|thanks|cleaner|better|tidier|style|tone|voice|format(?:ting)?|general|rules?) )"
)
# What a note may say beside an edit that shows which start or end is meant.
_ADD = rf"{_DO}(?:add|use|include|(?:start|open|end) with) (?:the|our|this) "
_ASKS_FOR = {
    "starts_with": rf"{_ADD}(?:greeting|opening) {_WHERE}",
    "ends_with": rf"(?:{_DO}sign off (?:\w+ly )?|{_ADD}(?:sign off|signature) ){_WHERE}",
}
# A tag such as `email` or `post` must still be read as the word that it is.
_GRAMMAR = set(re.findall(r"[a-z]+", f"{_DO}{_WHERE}{_SIZE}{_SAY}{_UNIT}{_MARK}"))
# A quoted text with one of these is a form to fill in.
_PLACEHOLDER = re.compile(r"[\[{<].*[\]}>]|\.\.\.|…|\b[XN]+\b")
_LONGEST_RULE = 1000
_LONGEST_PHRASE = 100
_SHORT = 60


def suggest(
    note: str,
    original: str = "",
    corrected: str = "",
    own: Iterable[str] = (),
    known: Iterable[str] = (),
    scope: Iterable[str] = (),
    tools: Tools | None = None,
) -> Check | None:
    """With an edit, only a check that the original breaks and the corrected text passes.

    None quotes a particular of the corrected run, whose texts are `own`. `known` is its agent's instructions.
    With a `scope`, a rule for `linkedin` may speak of "LinkedIn posts". `tools` are the agent's.
    """
    if len(note) > _LONGEST_RULE:
        return None
    edited, clauses = original != corrected, _clauses(note, scope)
    asked = [clause for clause in clauses if not re.fullmatch(_REMARK, clause)]
    quoted = ["".join(found).strip() for found in _QUOTED.findall(note)]
    from_edit = _from_edit(clauses, asked, original.strip(), corrected.strip()) if edited else ()
    for check in (*_from_note(asked, quoted), *from_edit):
        fits = not edited or (in_text(check, original) and not in_text(check, corrected))
        if fits and not _quotes_its_task(check, note, own, known):
            return check
    return None if edited else of_calls(note, {} if tools is None else tools, own, known, scope)


def of_calls(
    note: str, tools: Tools, own: Iterable[str] = (), known: Iterable[str] = (), scope: Iterable[str] = ()
) -> Check | None:
    """A check of calls or commands, or of a text that some calls send."""
    asked = demands.of(note) if len(note) <= _LONGEST_RULE else []
    if (check := commands.suggest(asked) or errors.suggest(note, tools)) or len(asked) != 1:
        return check
    for rest, case in cases.qualified(asked[0]):
        check = suggest(rest, own=own, known=known, scope=scope)
        if check and check.definition.in_text and (where := cases.where(case, tools)):
            return replace(check, **where)
    return calls.suggest(asked[0], tools)


def scope_of(agent: str, tags: Sequence[str]) -> list[str]:
    """The names that hold for every run that a rule reaches. A run needs only one of several tags."""
    return [agent, *(tags if len(tags) == 1 else [])]


def exact_form(check: Check) -> Check | None:
    """For an expression that stands for a mark and matches more, the check of just that mark."""
    name = marks.LOOSE.get(check.value) if check.kind == "forbid_regex" else None
    if not name:
        return None
    replacement = "" if (check.value, check.replacement) == ("!+", ".") else check.replacement
    return replace(check, kind="forbid_marks", value=[name], replacement=replacement)


def overreaches(check: Check, text: str) -> bool:
    """Whether it stands for all links, while its rule may be about some, such as those to competitors."""
    exact = exact_form(check)
    if not (exact and exact.value == ["links"] and re.search(rf"\b(?:{_NAMES['links']})\b", text.lower())):
        return False
    meant = suggest(text)
    return not (meant and meant.kind == exact.kind and "links" in meant.value)


def _quotes_its_task(check: Check, note: str, own: Iterable[str], known: Iterable[str]) -> bool:
    """A mark counts too, since no output starts with “Dear [name]”."""
    if check.kind not in ("forbid_words", "require_words", "starts_with", "ends_with"):
        return False
    quoted = check.value if isinstance(check.value, str) else " ".join(check.value)
    found = particulars.in_draft(quoted, own, known, typed=[quoted], meant=[note])
    return bool(found or particulars.MARK.search(quoted))


def _clauses(note: str, scope: Iterable[str]) -> list[str]:
    text = _QUOTED.sub(" Q ", note.lower()).replace("’", "'")
    text = re.sub(r":\s+(?=Q|\d)", " ", re.sub(r"[*_]|(?<=\w)-(?=\w)", " ", text))
    named = {word for name in scope for word in re.findall(r"[^\W_]+", name.lower())}
    clauses = (re.sub(r",(?!\d)", " ", clause).split() for clause in _BREAK.split(text))
    return [
        "".join(
            f"{'SCOPE' if word in named and {word, word[:-1]}.isdisjoint(_GRAMMAR) else word} "
            for word in words
        )
        for words in clauses
        if words
    ]


def _from_note(demands: list[str], quoted: list[str]) -> Iterator[Check]:
    if any(not text or _PLACEHOLDER.search(text) for text in quoted) or not demands:
        return
    if all(re.fullmatch(_BANS["forbid_marks"], demand) for demand in demands):
        yield Check("forbid_marks", _named(demands))
    if all(len(text) <= _LONGEST_PHRASE for text in quoted):
        for kind, grammar in (("forbid_words", _BANS["forbid_words"]), ("require_words", _REQUIRED)):
            if all(re.fullmatch(grammar, demand) for demand in demands):
                yield Check(kind, list(dict.fromkeys(text.rstrip(".,") or text for text in quoted)))
    if len(demands) == 1:
        yield from (Check(kind, quoted[0]) for kind in _EDGES if re.fullmatch(_EDGES[kind], demands[0]))
    for prefix, offset, before, after in _BOUNDS:
        left = [demand for demand in demands if not (prefix == "max_" and re.fullmatch(_BRIEF, demand))]
        grammar = rf"{_DO}{before}{_COUNT} {_UNIT}{after}{_WHERE}"
        if len(left) == 1 and (found := re.fullmatch(grammar, left[0])):
            yield Check(prefix + _UNITS[found["unit"][:4]], int(found["count"].replace(",", "")) + offset)


def _named(clauses: list[str]) -> list[str]:
    return [name for name, words in _NAMES.items() if re.search(rf"\b(?:{words}) ", "".join(clauses))]


def _from_edit(clauses: list[str], demands: list[str], original: str, corrected: str) -> Iterator[Check]:
    """A check that the note complains of, or whose repair is the whole edit."""
    if not demands and (named := _named(clauses)):
        yield Check("forbid_marks", named)
    # One link that was taken out says nothing of other links.
    checks = [Check("forbid_marks", [name]) for name in _NAMES if name != "links"]
    added = {"ends_with": corrected.removeprefix(original), "starts_with": corrected.removesuffix(original)}
    for kind, text in added.items():
        # A sentence that is added to a paragraph belongs to its task. A sign-off is short and set apart.
        apart = re.search(r"\A\s*[\n–—-]|\n\s*\Z", text)
        if 1 < len(text.strip()) <= _SHORT and (demands or (apart and not text.strip().endswith("."))):
            checks.append(Check(kind, text.strip()))
    for check in checks:
        asked = all(re.fullmatch(_ASKS_FOR.get(check.kind, ""), demand) for demand in demands)
        if asked and repairs.repair({0: check}, original)[0].split() == corrected.split():
            yield check
