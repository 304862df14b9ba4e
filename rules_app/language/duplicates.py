"""Tell when one rule says just what another does, so that retiring it loses nothing.

Likeness is no proof, since the rules that look most alike differ in the one word that matters. So
two rules are duplicates only if nothing is left of their difference but grammar and known synonyms.
"""

import re
from functools import lru_cache
from itertools import pairwise

from rules_app.language.synonyms import sense, senses
from rules_app.language.tokens import Token, spelling, tokens
from rules_app.language.words import vocabulary

# The senses of a sentence's words, in order.
Gist = tuple[str, ...]

_NOT = "¬"
_FILLER = vocabulary(
    """
    a an the always please ever must should shall you your do does be is are every each all any that
    use using add adding include including put putting insert contain keep
    der die das den dem ein eine einen immer stets bitte verwende benutze nutze verwenden benutzen
    le la les un une toujours pas utilise utilisez utiliser el los las una siempre usa utiliza
    всегда 请 請
    """
)
_REWRITES = [
    (re.compile(pattern), said)
    for pattern, said in {
        r"\b(?:(?:make|be) sure(?: to)?|ensure|remember to|(?:do not|don't|never) forget to)\b": "",
        r"\b(?:do not|don't) (?:have|need) to\b": "optionally",
        r"\b(?:need|needs|have|has) to\b": "",
        r"\b(?:never|not|no|don't|dont|mustn't|shouldn't|avoid|refrain from)\b": _NOT,
        r"\b(?:nie|niemals|nicht|kein|keine|keinen|ne jamais|ne|nunca|никогда не|не)\b": _NOT,
        r"不 要|切 勿|请 勿|禁 止|不 得": _NOT,
        r"^(.*) (?:is|are) (?:¬ allowed|¬ permitted|forbidden|prohibited|banned)$": r"¬ \1",
        r"^(.*) (?:must|should) ¬ be (?:used|included|added)\b": r"¬ \1",
        r"¬ (?:be )?(?:longer than|more than|exceed)(?= \d)": "≤",
        r"\b(?:under|below|at most|up to|less than|fewer than|shorter than)(?= \d)": "≤",
        # "Do not run all tests" bans much less than "Do not run tests".
        r"(¬ (?:\S+ )?)(?:all|every|each|always)\b": r"\1wholly",
        r"\b(exclamation|question) points?\b": r"\1 mark",
        r"\bpull requests?\b": "pr",
        r"\bprior to\b": "before",
        r"\b(?:whenever|if)\b": "when",
        r"\brather than\b": "instead of",
    }.items()
]
_ADDING, _USING = vocabulary("add adding insert"), vocabulary("use using")
_ALL, _ONE = vocabulary("all every each"), vocabulary("a an the")
_BEFORE_A_GERUND = vocabulary("before after when while without by of or and") | {_NOT}
_OPENING = re.compile(r"(?:in|on|for|when|if|whenever|before|after|during)", re.IGNORECASE)
# Words with which the rest of a rule could take back or narrow what it said first.
_QUALIFIERS = senses("when unless except only but however otherwise until before after without in on for to")
_EXCEPTIONS = senses("unless except exception only but however otherwise this it")


@lru_cache(maxsize=8192)
def gists(text: str) -> tuple[Gist, ...]:
    """The gist of each sentence of the text."""
    sentences: list[list[Token]] = [[]]
    for token in tokens(text):
        if token.is_punctuation and token.text in ".!。;":
            sentences.append([])
        else:
            sentences[-1].append(token)
    return tuple(gist for sentence in sentences if (gist := _gist(sentence)))


def say_the_same(a: str, b: str) -> bool:
    if spelling(a) == spelling(b):
        return True
    if gists(a) != gists(b) or _grammar_matters(a, b):
        return False
    # "Add it" and "Keep it" are all grammar, and still differ.
    return any(set(gist) - {_NOT, "it", "them"} for gist in gists(a))


def negates(a: str, b: str) -> bool:
    """Whether two sentences are the same but for a "never" or the like that opens one of them."""
    if len(gists(a)) != 1 or len(gists(b)) != 1:
        return False
    wish, ban = sorted((*gists(a), *gists(b)), key=len)
    return ban == (_NOT, *wish) and not _grammar_matters(a, b)


def says_more(longer: str, shorter: str) -> bool:
    """Whether it says all that the other does, and then something else.

    Having all of its words is not enough: "Use emojis in posts" says less than "Use emojis".
    """
    return _goes_on_from(gists(longer), gists(shorter)) and not _grammar_matters(longer, shorter)


def _goes_on_from(whole: tuple[Gist, ...], part: tuple[Gist, ...]) -> bool:
    if not part or whole == part:
        return False
    if whole[: len(part)] == part:
        return all(_EXCEPTIONS.isdisjoint(gist) for gist in whole[len(part) :])
    if len(whole) != 1 or len(part) != 1 or whole[0][: len(part[0])] != part[0]:
        return False
    joint, *added = whole[0][len(part[0]) :]
    # "Never drink or drive" bans more than "Never drink", but "Never drink and drive" bans less.
    return joint == ("or" if _NOT in part[0] else "and") and _QUALIFIERS.isdisjoint(added)


def _grammar_matters(a: str, b: str) -> bool:
    """To add a dependency is not to use one, and "all branches" are more than "the branch"."""
    ours, theirs = ([token.word for token in tokens(text)] for text in (a, b))
    return _asks_otherwise(ours, theirs) or _asks_otherwise(theirs, ours)


def _asks_otherwise(ours: list[str], theirs: list[str]) -> bool:
    if _ADDING & {*ours} and _USING & {*theirs} and not (_USING & {*ours} and _ADDING & {*theirs}):
        return True
    singular = {sense(noun) for noun in _after(_ONE, theirs) - _after(_ONE, ours) if not noun.endswith("s")}
    return not singular.isdisjoint(map(sense, _after(_ALL, ours) - _after(_ALL, theirs)))


def _after(markers: frozenset[str], said: list[str]) -> set[str]:
    return {following for word, following in pairwise(said) if word in markers}


def _gist(sentence: list[Token]) -> Gist:
    marks = [token.text for token in sentence]
    first = sentence[0] if sentence else None
    if "," in marks and _OPENING.fullmatch(marks[0]):
        sentence = sentence[marks.index(",") :] + sentence[: marks.index(",")]
    exact: list[str] = []
    said = []
    for token in (token for token in sentence if not token.is_punctuation):
        # A capital inside a sentence can be all that tells "plan A" from "a plan", or "MB" from "Mb".
        if token.literal or (token is not first and len(token.text) < 3 and token.text[0].isupper()):
            said.append(f"§{len(exact)}")
            exact.append(token.text)
        else:
            said.append(token.text.casefold().replace("’", "'"))
    text = " ".join(said)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return tuple(
        _sense_after(previous, word, exact)
        for previous, word in pairwise(["", *text.split()])
        if word not in _FILLER or (word == "keep" and "≤" not in text)
    )


def _sense_after(previous: str, word: str, exact: list[str]) -> str:
    if word[0] == "§" and word[1:].isdecimal():
        return exact[int(word[1:])]
    # "Before committing" is "before you commit", but "the building" is not "the build".
    return word if word.endswith("ing") and previous not in _BEFORE_A_GERUND else sense(word)
