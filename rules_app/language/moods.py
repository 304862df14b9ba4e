"""Tell a clause that says what to do from one that says what happened.

A clause must show a sign of being an order. Without one it counts as a report, because asking a reviewer
for a rule's wording costs less than offering them a description as a rule.
"""

import re

from rules_app.language import foreign_moods, verbs
from rules_app.language.words import fold

_QUOTED = re.compile(r"“[^”]*”|\"[^\"]*\"|`[^`]*`|«[^»]*»|「[^」]*」|(?<!\w)['‘][^'’]+['’](?!\w)")
_DETERMINER = "the|an?|every|each|all|any|your|their|our|its|his|her|both|this|these|those"
_PREPOSITION = "in|on|at|to|for|from|with|without|by|as|of|about|after|before|into|under|over"
_NO_VERB = re.compile(
    rf"{_DETERMINER}|{_PREPOSITION}|not|no|half|almost|such|what|why|here|there|still|again|maybe|perhaps|even"
    r"|if|when|while|until|unless|despite|given|hit|shut|forget|fail|miss|mis\w+|overlook|hallucinate|same"
    r"|wrong|i|it|we|you|they|he|she|that|\w+n'?t|\w+'s|\d+"
    r"|yet|or|nor|where|whether|how|once|however|therefore|thus|hence|otherwise|meanwhile|later|afterwards?"
    r"|earlier|overall|today|yesterday|sometimes|often|(?:some|no|any|every)thing|during|through(?:out)?|per"
    r"|against|between|within|across|via|upon|unlike|like|except|besides|neither|either"
)
# What follows these words explains another clause, even if it has a "must" of its own.
_EXPLAINING = r"which|who|whom|whose|that|because|since|as(?! an? )|(?:even )?though|although|whereas"
_DEPENDENT = re.compile(rf"(?:{_EXPLAINING})\b")
_ASIDE = re.compile(rf"(?:, | \()(?:{_EXPLAINING})\b| (?:but|because|although|though) ")
_OPENING = re.compile(
    r"^\W*(?:(?:please|pls|kindly|just|also|first|then|and|but|so|instead|now|only|simply|next time"
    r"|in (?:the )?future|from now on|going forward|(?!apply|reply|supply|comply)\w{3,}ly),? )*"
)
_EMPHASIS = re.compile(
    r"(?:always|never(?: ever)?|under no circumstances|do not|don'?t(?: ever)?) (?:\w{3,}(?<!pp|ep)ly )?(\S+)"
)
_SUBORDINATE = re.compile(
    r" (?:that|which|who|whose|what|when|whenever|where|whether|why|how|if|unless|until|before|after|once"
    r"|because|since|while|so|as|than|you|they|we)\b|[,;:(]"
)
_AUXILIARY = re.compile(r"\b(?:is|are|was|were|has|had|did|does|\w+n't|didnt|doesnt|wasnt|cannot|could)\b")
# What follows the noun in "Search failed", "Query returned nothing" and "Reply lacks a greeting".
_EVENT = re.compile(
    rf"(?<!\bthe)(?<!\ba) (?:\w+ed|{'|'.join(sorted(verbs.IRREGULAR_PAST))})"
    rf" (?:{_DETERMINER}|no|nothing|out|only|again|twice|due|empty|\d+)\b"
    r"| (?:failed|crashed|exceeded|reached|denied|blocked|stopped|ended|expired|refused|ignored|skipped"
    rf"|triggered|omitted|truncated|missing|misread|stuck|fails|required)"
    rf"(?:\W*$| (?:{_PREPOSITION}|early)\b| \()"
    rf"|^\S+ \w+[^e]ed (?:{_PREPOSITION})\b"
    r"| (?:contains|lacks|seems|looks|says|returns|shows|gives|keeps|ignores|omits|misses|includes|uses)\b"
    r"|^\S+ (?:\S+ )?(?:not|too|never) "
)
_FAULTY = re.compile(r"\b(?:wrong|wrongly|incorrect|incorrectly|mistakenly|by mistake)\b")
_MENDING = re.compile(r"(?:avoid|stop|fix|correct|flag|report|remove|replace|reject|admit|mark|point|say)\b")
_FAULT_LABEL = re.compile(
    r"\b(?:error|failure|issue|problem|mismatch|violation|timeout|bug|loop|limit|hallucination)$"
)
_BUT_IT_DID = re.compile(
    r"\b(?:but|however|yet),? (?:\w+ ){0,2}(?:did|didn'?t|was|wasn't|could|couldn't|failed|forgot|gave|got)\b"
    r"|\b(?:although|despite)\b"
    r"|\b(?:but|however|yet),? (?:it|he|she|(?:the )?(?:agent|assistant|model)) (?:\w+ )?\w+ed\b"
    r"|, so (?:\w+ ){1,3}(?:could not|couldn't|was|wasn't|were|did|didn't|had to)\b"
    # These verbs look the same in the past, so the next verb tells the tense.
    r"|^(?:put|set|reset|read|cut|let|split)\b.*(?:\band|\bthen|\bbut)"
    rf" (?:\w+[^e]ed|{'|'.join(sorted(verbs.IRREGULAR_PAST))}) (?:{_DETERMINER}|it|them)\b"
)
_MODAL = re.compile(
    r"\b(?:must(?:n't)?|should(?:n't)?|shall|ought to|(?:needs?|ha(?:ve|s)) to"
    r"|may (?:only|never|not(?! be| have))|(?<=^you )can(?:'t|not)|can only"
    r"|(?:is|are) (?:never|not) to)\b(?!'ve| (?:not |never |also |\w+ly )?(?:have|of) "
    r"(?:been|had|done|\w+ed(?! \w+s\b)|\w+[^e]en|known|shown|gone|\w+ught|made|said|told|sent|kept"
    r"|left|found|understood|run|read|put|set|got)\b)"
)
_REPORTED = re.compile(
    r"\b(?:was|were|did|didn't|had|said|says|told|thought|thinks|forgot|claimed|claims|assumed|assumes"
    r"|failed to|fails to|does not|doesn't|i)\b"
    r"|(?<!that )(?<!who )(?<!which )\b\w+ed (?:that|the|an?|it|they|he|she|we)\b"
)
_BEFORE_A_TOLD_DUTY = re.compile(
    r"\b(?:which|that|who|as it) $|^(?:it|(?:the )?(?:agent|assistant)) (?:never |\w+ly )?\w+[^e]ed\b"
)
_CONVENTION = re.compile(
    r"^(?:every|each|all|any) .*\b(?:needs?|requires?|gets?)\b"
    r"|^(?!the |our )(?:\w+ )?\w+s (?:always |never )?(?:need|require|go|belong) "
    r"|\b(?:is|are)(?: not|n't| never| only) (?:allowed|permitted|acceptable)\b"
    r"|\b(?:is|are) (?:strictly )?(?:forbidden|prohibited|banned|mandatory|off.limits|preferred)\b"
    r"|\b(?:is|are) (?:always )?required (?:for|before|on|in|when)\b|s are required\b"
    r"|^(?:\w+ )?\w+s are (?:always |only )?(?:shown|written|given|quoted|stored|spelled) (?:in|as|with)\b"
    r"(?!.*\b(?:instead|again|not)\b)"
    r"|^only .*\b(?:may|can)\b|^(?:it's |it is )?(?:better|best|important) to\b"
    r"|^(?:at (?:most|least)|no more than|max(?:imum)?(?: of)?) \w+ .*\b(?:per|an?|each|every) \w+\W*$"
    r"|^(?:less|fewer) \w+(?: \w+)?\W*$|^(?:\w+ ){1,3}only\W*$|, please\W*$"
    r"|^(?:\w+ )?\w+s, not (?:\w+ )?\w+s\.$"
)
_OUR_HABIT = re.compile(r"(?:we|let's|lets) (?:(?:always|never|only|do not|don'?t|can'?t|cannot) )?(\w+)")
# After "No", these name something that was missing and not something that is banned.
_ABSENT = re.compile(
    r"no (?:\w+ )?(?:responses?|results?|outputs?|answer|reply|errors?|attempts?|evidence|data|information"
    r"|info|confirmation|verification|validation|mention|idea|issues?|problems?|such|progress|access|way|one"
    r"|action|check|explanation|reason|match|matches|follow-up|longer|module|space|good|luck)\b(?! \w+s\b)"
    r"(?!.*\b(?:without|unless|until)\b)"
    r"|no (?:\w+ )?\w*[^s\W] (?:\w+ ){1,2}(?:the|this)\b"
    r"|.*\b(?:\w{2,}[^e]ed|found|given|made|sent|shown|taken|done|left|available|present|again)"
    rf"(?:\W*$| (?:{_PREPOSITION})\b)"
)


def unquoted(text: str) -> str:
    """The text with each quotation blanked to the same length, since a quotation's grammar is not its own."""
    return _QUOTED.sub(lambda found: "x" * len(found[0]), text)


def is_order(clause: str) -> bool:
    """Whether it asks for something, as an imperative, an obligation, a ban or a stated convention."""
    folded = " ".join(fold(unquoted(clause)).replace("*", "").split())
    if folded.endswith(("?", "؟")):
        return False
    if (foreign := foreign_moods.is_order(folded)) is not None:
        return foreign
    bare = _OPENING.sub("", folded)
    if not bare or _DEPENDENT.match(bare) or _BUT_IT_DID.search(bare):
        return False
    return (
        _is_imperative(bare)
        or _is_obligation(folded if folded.startswith("only ") else bare)
        or _is_ban(bare)
    )


def is_report(sentence: str) -> bool:
    """Whether it plainly tells of the past. Many sentences are neither an order nor a report."""
    main = _main_clause(fold(unquoted(sentence)))
    return bool(_REPORTED.search(main) or re.match(r"(?:(?:you|it|the \w+) )?(?:\w+ly )?\w+ed\b", main))


def _main_clause(clause: str) -> str:
    return _SUBORDINATE.split(clause, maxsplit=1)[0]


def _is_imperative(clause: str) -> bool:
    if emphasised := _EMPHASIS.match(clause):
        verb = emphasised[1].strip(".,!")
        return not verbs.is_inflected(verb) and not re.match(
            r"do(?: not|n'?t) (?:know|understand|see)\b|never mind\b", clause
        )
    main = _main_clause(clause)
    verb, second, *_ = [*re.findall(r"[\w'-]+", main), "", ""]
    has_object = bool(re.fullmatch(f"{_DETERMINER}|it|them", second))
    if second == "of" or (_FAULTY.search(main) and not _MENDING.match(verb)):
        return False
    if _FAULT_LABEL.search(clause) and not (has_object or re.search(rf" (?:{_PREPOSITION}) ", clause)):
        return bool(_MENDING.match(verb))
    if clause.startswith(f"{verb}:"):
        return False
    if verb in verbs.ONLY_VERBS or (verb == "check" and not _EVENT.search(main)):
        return not _AUXILIARY.match(second)
    if verbs.is_base_form(verb):
        return has_object or not (_AUXILIARY.search(main) or _EVENT.search(main))
    # An unknown word is taken for a verb when an object follows it, as in "Watermark every photo".
    if verbs.is_inflected(verb) or _NO_VERB.fullmatch(verb) or _AUXILIARY.search(main) or _EVENT.search(main):
        return False
    return second in ("every", "each", "your") or (has_object and clause.endswith("."))


def _is_obligation(clause: str) -> bool:
    if (habit := _OUR_HABIT.match(clause)) and verbs.is_base_form(habit[1]):
        return habit[1] not in ("get", "keep", "think") or len(habit[0].split()) > 2
    first = re.split(r"[,;:] | (?:but|because|although|though) ", clause, maxsplit=1)[0]
    if modal := _MODAL.search(first):
        subject = first[: modal.start()]
        opener = subject.partition(" ")[0]
        has_no_subject = opener in verbs.IRREGULAR_PAST or (opener.endswith("ed") and subject.count(" ") > 3)
        is_a_wish = subject.endswith(("user ", "customer ")) and modal[0].endswith(" to")
        is_told = _REPORTED.search(subject) or _BEFORE_A_TOLD_DUTY.search(subject)
        return not (has_no_subject or is_a_wish or is_told)
    return bool(_CONVENTION.search(_ASIDE.split(clause)[0])) and not _REPORTED.search(first)


def _is_ban(clause: str) -> bool:
    main = _main_clause(clause)
    return main.startswith("no ") and not (_AUXILIARY.search(main) or _ABSENT.match(main))
