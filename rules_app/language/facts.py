"""Take out of a lesson what it tells about one customer, and what it repeats of their words.

A reason or an account goes whole. A condition leaves a gap, since "Never refund" is another lesson than
"Never refund when she has flown".
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

import regex

from rules_app.language import moods
from rules_app.language.common_words import GRAMMAR, is_common, is_verb
from rules_app.language.imperatives import as_imperative
from rules_app.language.verbs import IRREGULAR_PAST, VERBS
from rules_app.language.words import fold, stem

GAP = "[detail]"
# Stands for each letter of a name, so that positions stay the same.
_NAMED = "\1"
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]+")
_SENTENCE = regex.compile(
    r"(?s)(\S.*?)((?<!\b(?:Mrs?|Ms|Dr|e\.g|i\.e))[.!?]+(?=\s|$)|(?=\n)|$)(\s*)", regex.IGNORECASE
)
_REASONS = (
    r"because|since|given(?: that)?|seeing that|considering|now that|due to|(?:al|even )?though"
    rf"|(?<!such )as(?= (?:s?he|his|her|they|their|the customer|the user)\b| {_NAMED})"
    r"|(?<=, )(?:who|whose|which)|weil|denn|parce qu\w*|puisqu\w*|porque|ya que|perché|omdat|потому что"
)
_CONDITIONS = r"if|when|whenever|unless|until|while|before|after|once|where|whether|wenn|falls|si|cuando"
_JOINT = r"(?:(?:and|but|so|therefore|especially|particularly|even|only) ){0,3}"
_BREAK = regex.compile(
    rf"(?i) ?\([^()]*\)|(?:[,;:]\s+| [-–—]{{1,2}} |—){_JOINT}(?:(?:{_REASONS}|{_CONDITIONS})\b)?"
    rf"| {_JOINT}(?:{_REASONS}|{_CONDITIONS})\b| (?:and|but|so)(?= (?:s?he|I|you|always|never)\b)"
)
_OPENING = regex.compile(
    rf"(?i)[\s,;:(–—-]*{_JOINT}(?:(?:(?P<reason>{_REASONS})|(?P<condition>{_CONDITIONS}))\b\s*)?"
)
_RESOLVE = regex.compile(r"(?i)\b(?:I|we|you)(?: should| will| must| need to| ought|['’]ll)\b")
_ROLE = r"(?:customer|user|client|patient|passenger|caller|guest|member|tenant|employee|person|man|woman)"
_DID = (
    r"(?:(?:\w+ly|just|also|still|already) )?(?:is|are|was|were|has|have|had|does|did|can(?:not)?|could"
    rf"|says|needs|wants|lives|works|suffers|feels|\w+n['’]t|\w+[^\We]ed|{'|'.join(sorted(IRREGULAR_PAST))})\b"
)
# The subject of a statement about the run's own customer, and of one that may be about any customer.
_THIS_ONE = regex.compile(
    rf"(?i)\bs?he\b|^(?:{_NAMED}|(?:his|her|mrs?|ms)\b)|{_NAMED}+ {_DID}"
    rf"|(?:\b(?:his|her)|{_NAMED}+['’]s)(?: [\w-]+){{1,2}} {_DID}"
)
_ANY_ONE = regex.compile(
    rf"(?i)\bthey\b|(?<=\bwho ){_DID}|(?:\b(?:the|this|that|an?|our) )?\b{_ROLE}(?:['’]s \w+)? {_DID}"
    rf"|^(?:their|(?:(?:the|this|that|an?|our) (?:\w+ )?)?{_ROLE})\b"
)
_MENTION = regex.compile(rf"(?i)\b(?:s?he|him|his|hers?)\b|{_NAMED}")
_SOMEBODY = regex.compile(
    rf"(?i)\b(?:they|their|who|whose|{_ROLE}|kund(?:e|en|in)|cliente|klant|er|sie|il|elle|ella|клиент\w*)\b"
)
_CUSTOMERS_BREAK = regex.compile(r"(?i)[.,;:!?\n]|\b(?:because|since|but|so|as|and(?= I\b)|(?=please))\b")
_OF_ONESELF = regex.compile(r"(?i)\b(?:i|im|ive|my|we|our|s?he|his|her)\b")
_REQUEST = regex.compile(
    r"(?i)\b(?:please|want|need|like to|(?:looking|hoping|trying) to|(?:can|could|would|will) (?:you|I|we))\b"
    r"|['’]d like\b|^\W*(?:where|what|how|why)\b"
)
_LONG_RUN = 3


def without(text: str, names: Iterable[tuple[int, int]], said: Iterable[str], known: Iterable[str]) -> str:
    """The lesson alone, or only a gap if that leaves no instruction.

    `names` are the spans of names. `said` is what the customer wrote, and `known` the reader's texts.
    """
    letters = list(moods.unquoted(text))
    for start, end in names:
        letters[start:end] = _NAMED * (end - start)
    masked, reader = "".join(letters), _Reader(said, known)
    sentences, instructs, changed = [], False, False
    for sentence in _SENTENCE.finditer(masked):
        clauses = [_Clause(text[a:b], masked[a:b]) for a, b in _clauses(masked, *sentence.span(1))]
        kept = list(_kept(clauses, reader))
        instructs |= any(clause.is_order for clause, _ in kept)
        left = "".join(worded for _, worded in kept)
        changed |= left != text[slice(*sentence.span(1))]
        if kept and kept[0][0] is not clauses[0]:
            left = regex.sub(rf"(?i)^[\s,;:–—-]*{_JOINT}(.)", lambda first: first[1].upper(), left)
        sentences += [left + sentence[2] + sentence[3]] if kept else []
    if not changed:
        return text
    return "".join(sentences).strip() if instructs else GAP


class _Clause:
    def __init__(self, text: str, masked: str) -> None:
        opening = _OPENING.match(masked)
        assert opening
        end = len(text.removesuffix(")"))
        self.opening, self.body, self.closing = text[: opening.end()], text[opening.end() : end], text[end:]
        self.masked = masked[opening.end() : end]
        self.is_reason, self.is_condition = bool(opening["reason"]), bool(opening["condition"])

    @cached_property
    def is_order(self) -> bool:
        if self.is_reason or self.is_condition or not self.body:
            return False
        if _THIS_ONE.match(self.masked):
            return bool(regex.search(r"\b(?:must|should)\b", self.masked))
        return bool(_RESOLVE.search(self.body)) or moods.is_order(as_imperative(self.body, self.body))

    def words(self, start: int = 0) -> list[regex.Match[str]]:
        return [word for word in _content(self.body, start) if self.masked[word.start()] != _NAMED]


class _Reader:
    """Compares a lesson's words with the customer's and the reader's, which are read only if need be."""

    def __init__(self, said: Iterable[str], known: Iterable[str]) -> None:
        self._said, self._known = said, known

    @cached_property
    def known(self) -> set[str]:
        return {key for text in set(self._known) for key in _keys(text)}

    @cached_property
    def said(self) -> list[tuple[list[str], bool]]:
        """The words of each of the customer's clauses, and whether it tells about them rather than asks."""
        clauses = (clause for text in self._said for clause in _CUSTOMERS_BREAK.split(text))
        return [(_keys(each), _tells_of_oneself(each)) for each in clauses]

    @cached_property
    def confided(self) -> set[str]:
        return {key for keys, tells in self.said if tells for key in keys}

    @cached_property
    def pairs(self) -> dict[tuple[str, str], bool]:
        return {
            pair: tells for keys, tells in sorted(self.said, key=lambda e: e[1]) for pair in pairwise(keys)
        }

    def lacks(self, words: Iterable[regex.Match[str]]) -> list[str]:
        return [word for word in (fold(each[0]) for each in words) if stem(word) not in self.known]

    def new(self, words: Iterable[regex.Match[str]]) -> list[str]:
        """Those that the reader lacks, but for the verbs that any instruction might use."""
        return [word for word in self.lacks(words) if not is_verb(word)]

    def repeats(self, clause: _Clause) -> Iterator[tuple[int, int]]:
        """The runs of the customer's words. Two give away what they told, while a request takes more."""
        words, first, tells = clause.words(), 0, False
        for at, word in enumerate(words):
            pair = (stem(fold(word[0])), stem(fold(words[at + 1][0])) if at + 1 < len(words) else "")
            if pair[1] and pair in self.pairs:
                tells |= self.pairs[pair]
                continue
            if at > first and len(self.new(words[first : at + 1])) >= (1 if tells else _LONG_RUN):
                # The verb that opens an order is the lesson's own.
                opens = clause.is_order and fold(words[first][0]) in VERBS
                yield words[first + opens].start(), word.end()
            first, tells = at + 1, False


def _clauses(masked: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    cuts = {start, end}
    for found in _BREAK.finditer(masked, start, end):
        cuts |= {found.start(), found.end()} if found[0].endswith(")") else {found.start()}
    return pairwise(sorted(cuts))


def _kept(clauses: list[_Clause], reader: _Reader) -> Iterator[tuple[_Clause, str]]:
    """The clauses of a sentence that stay, each with its new wording."""
    in_an_account = False
    for clause in clauses:
        resumes = clause.is_order or (clause.is_condition and regex.match(r"(?i)(?:you|I)\b", clause.body))
        if in_an_account and not resumes:
            continue
        if not (clause.is_order or clause.is_condition) and _is_an_account(clause, reader):
            in_an_account = not clause.closing
            continue
        worded = _with_gaps(clause, reader)
        in_an_account = clause.is_condition and worded.endswith(GAP)
        yield clause, clause.opening + worded + clause.closing


def _is_an_account(clause: _Clause, reader: _Reader) -> bool:
    if (_MENTION if clause.is_reason else _THIS_ONE).search(clause.masked) or any(reader.repeats(clause)):
        return True
    if not clause.is_reason:
        return bool(_ANY_ONE.search(clause.masked) and reader.new(clause.words()))
    lacking = reader.lacks(clause.words())
    if _SOMEBODY.search(clause.opening + clause.masked):
        return bool(lacking)
    return any(not is_common(word) and stem(word) in reader.confided for word in lacking)


def _with_gaps(clause: _Clause, reader: _Reader) -> str:
    """An order or a condition, without a statement inside it, as in "Remember that she is ill"."""
    body, cut = clause.body, len(clause.body)
    if subject := _THIS_ONE.search(clause.masked):
        # "Before she confirms" tells nothing, but the "work" of "he is out of work" is no verb.
        lacking = reader.lacks(clause.words(subject.start()))
        if any(word in VERBS or not is_verb(word) for word in lacking):
            cut = subject.start()
    elif subject := _ANY_ONE.search(clause.masked):
        new = reader.new(clause.words(subject.end()))
        cut = subject.start() if any(stem(word) in reader.confided for word in new) else cut
    gaps = [(start, end) for start, end in reader.repeats(clause) if start < cut]
    if cut < len(body):
        start = gaps.pop()[0] if gaps and gaps[-1][1] > cut else cut
        gaps.append((start, len(body)))
    for start, end in reversed(gaps):
        body = body[:start] + GAP + body[end:]
    return body


def _tells_of_oneself(clause: str) -> bool:
    opens_with_a_verb = fold(clause).strip().partition(" ")[0] in VERBS
    return bool(_OF_ONESELF.search(clause)) and not (opens_with_a_verb or _REQUEST.search(clause))


def _content(text: str, start: int = 0) -> list[regex.Match[str]]:
    return [word for word in _WORD.finditer(text, start) if fold(word[0]) not in GRAMMAR]


def _keys(text: str) -> list[str]:
    return [stem(word) for word in _WORD.findall(fold(text)) if word not in GRAMMAR]
