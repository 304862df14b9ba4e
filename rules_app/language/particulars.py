"""Find a task's particulars (its names, addresses and numbers), and keep them out of what other tasks read.

`own` is the texts of the run that a text came from, and `known` the texts that its reader has anyway.
`said` is the part of `own` that the customer wrote.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import regex

from rules_app.language import facts, identifiers, names
from rules_app.language.common_words import GRAMMAR, forms, is_common
from rules_app.language.words import UNSPACED_FUNCTION_WORDS, fold, stem

# Korean has spaces, but joins its grammar to the end of a name.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Hangul}"
# A number, a word, or one character of a script without spaces.
_TOKEN = regex.compile(rf"\d+|[{_UNSPACED}]|(?:(?![{_UNSPACED}])[\p{{L}}\p{{M}}])+")
# There, two characters stand in for a word. Japanese writes its grammar in hiragana, so that is left out.
_PAIR = regex.compile(r"[\p{Han}\p{Katakana}\p{Thai}]{2}|\b\p{Hangul}{2,}")
_ESCAPE = regex.compile(r"\\+(?:u(?![dD][89a-fA-F])([\da-fA-F]{4})|([nrt])|(?=[\"/]))")
_CASE_ENDING = regex.compile(r"(?<=\w{3})(?:s|[aeiouyаеиоуыяю]{1,2}[mм]?)$")
_MOST_TOKENS = 24
_READ_WHOLE, _PASSAGE, _OVERLAP = 50_000, 800, 200
_MOST_READ, _PASSAGES_A_WORD = 100_000, 5
DETAIL = "detail"
# A run often works these out, so they can be its own although it was never told them.
_OF_ONE_TASK = ("amount", "date")
_MARKS = {shape.mark for shape in identifiers.SHAPES} | {"name", "place", DETAIL}
MARK = regex.compile(rf"\[({'|'.join(sorted(_MARKS))})\]")
_SAME_MARKS = regex.compile(r"(\[(?:name|place|detail)\])(?:[ -]?\1)+|(\[address\])(?:,? \2)+")


@dataclass(frozen=True)
class Particular:
    text: str
    # One of name, address, email, phone, card, iban, id, number, date and url.
    kind: str
    # What stands in for it, without the brackets: "order number" is one kind of id.
    mark: str
    start: int
    # A sum, a date or a lone word with a capital may be the business's and not the task's.
    sure: bool = True

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def find(text: str) -> list[Particular]:
    """Everything that looks like a particular, in the order of the text."""
    found: list[Particular] = []
    rest = MARK.sub(lambda mark: "\0" * len(mark[0]), text)
    for shape in identifiers.SHAPES:
        matches = (match for match in shape.pattern.finditer(rest) if shape.test(match[0]))
        new = [Particular(match[0], shape.kind, shape.mark, match.start(), shape.sure) for match in matches]
        # What one shape has taken is blanked, so that an order number cannot be a phone number too.
        rest = _rewritten(rest, [(each, "\0" * len(each.text)) for each in new])
        found += new
    found += (
        Particular(text[each.start : each.end], "name", each.mark, each.start, each.sure)
        for each in names.find(rest)
    )
    return _apart(found)


def replaced(text: str, own: Iterable[str], known: Iterable[str] = ()) -> str:
    """The text with marks such as [name] for what it shares with its run, for a person to look over.

    Cards, IBANs, phone numbers and people's email addresses are replaced wherever they came from.
    """
    run = _Texts(_bearing_on(text, own))
    return marked(
        text, _shared(text, run, _Texts(known), lambda each: _is_private(each) or _is_from(run, each))
    )


def general(
    text: str, own: Iterable[str], known: Iterable[str] = (), said: Iterable[str] | None = None
) -> str:
    """What is safe of a lesson that nobody sees before another task reads it, or "" if too little is.

    What it tells about the customer goes, as does every particular, and every uncommon word that its run had
    and its reader has not.
    """
    run, reader = _Texts(_bearing_on(text, own)), _Texts(known)
    found = _shared(text, run, reader, bool)
    lesson = facts.without(text, people_in(found), own if said is None else said, known)
    if lesson != text:
        found = _shared(lesson, run, reader, bool)
    lesson = marked(lesson, _apart([*found, *_borrowed(lesson, run, reader)]))
    left = [word for word in tokens(MARK.sub(" ", lesson)) if word not in GRAMMAR and not word.isdigit()]
    return "" if lesson != text and len(left) < max(2, len(MARK.findall(lesson)) + 1) else lesson


def people_in(found: Iterable[Particular]) -> list[tuple[int, int]]:
    return [(each.start, each.end) for each in found if each.mark == "name" and each.sure]


def in_draft(
    text: str,
    own: Iterable[str],
    known: Iterable[str],
    *,
    typed: Iterable[str] = (),
    meant: Iterable[str] = (),
    shared: Iterable[str] = (),
    strict: bool = False,
) -> list[Particular]:
    """What a draft rule may not quote. `strict` adds the uncommon words that it has from its run.

    A name in `typed`, which reviewers wrote, stays unless it is the run's. What is no sure particular stays
    if several tasks have `shared` it. It also stays if it is in `meant`, but for a sum or a date of the run
    that is no limit.
    """
    if not suspects(text):
        return []
    run, by_hand, by_several = _Texts(_bearing_on(text, own)), _Texts(typed), _Texts(shared)
    wanted = _Texts([*known, *meant, *shared])

    def stays(found: Particular) -> bool:
        if found.sure or not wanted.hold(found.text):
            return False
        is_the_runs = found.mark in _OF_ONE_TASK and _is_a_figure_of(run, found)
        return (
            not is_the_runs
            or by_several.hold(found.text)
            or identifiers.is_limit(text, found.start, found.end)
        )

    def counts(found: Particular) -> bool:
        return (
            found.mark in _OF_ONE_TASK
            or (found.sure and not by_hand.hold(found.text))
            or _is_from(run, found)
        )

    found = _shared(text, run, _Texts(known), counts)
    kept = [each for each in found if not stays(each)]
    return _apart([*kept, *(_borrowed(text, run, wanted) if strict else ())])


def in_edit(output: str, own: Iterable[str], known: Iterable[str], *, by_hand: bool) -> list[Particular]:
    """The particulars of an output, before or after a reviewer's edit."""
    if not suspects(output):
        return []
    passages = _bearing_on(output, own)
    if sum(map(len, passages)) > _MOST_READ:
        return _among_too_many(output, passages, _Texts(known))
    run = _Texts(passages)

    def counts(found: Particular) -> bool:
        return found.mark in _OF_ONE_TASK or (found.sure and not by_hand) or _is_from(run, found)

    return _shared(output, run, _Texts(known), counts)


def _among_too_many(text: str, passages: list[str], reader: "_Texts") -> list[Particular]:
    """For a run such as a ledger, whose every line bears on the text, and which takes too long to read.

    Every long number and all that looks like a particular is taken for one. For each other suspect word, the
    first passages that have it are read.
    """
    found = find(text)
    wanted = {word: _PASSAGES_A_WORD for word in suspects(marked(text, found)) if not word.isdigit()}
    read = []
    for passage in passages:
        plain = fold(passage)
        if held := [word for word, left in wanted.items() if left and word in plain]:
            read.append(passage)
            wanted |= {word: wanted[word] - 1 for word in held}
    numbers = (
        Particular(each[0], "number", "number", each.start()) for each in regex.finditer(r"\d{3,}", text)
    )
    unknown = [each for each in numbers if not reader.hold(each.text)]
    return _apart([*_shared(text, _Texts(read), reader, bool), *unknown])


def suspects(text: str) -> set[str]:
    """The folded words that could be part of a particular. A text with none needs no comparing."""
    rest = MARK.sub(" ", text)
    rare = (word for word in tokens(rest) if not is_common(word) and (len(word) > 1 or not word.isascii()))
    named = regex.findall(r"(?<=[\w,] )\p{Lu}\p{Ll}+", rest) + names.possible_in(rest)
    return {*rare, *tokens(" ".join([*named, *(each.text for each in find(text))]))}


class _Texts:
    """Texts, read so that letter case, accents and spacing make no difference."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = [_ESCAPE.sub(_unescaped, text) for text in dict.fromkeys(texts) if text]
        self._spaced = " \n ".join(["", *(" ".join(tokens(text)) for text in self.texts), ""])
        self.words = frozenset(self._spaced.split())

    def hold(self, text: str) -> bool:
        return f" {' '.join(tokens(text))} " in self._spaced

    @cached_property
    def squeezed(self) -> str:
        return self._spaced.replace(" ", "")

    @cached_property
    def forms(self) -> frozenset[str]:
        return frozenset(form for word in self.words for form in forms(word))

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(map(stem, self.words))

    @cached_property
    def roots(self) -> frozenset[str]:
        return frozenset(_CASE_ENDING.sub("", word) for word in self.words if not is_common(word))

    @cached_property
    def particulars(self) -> list[Particular]:
        return [each for text in self.texts for each in find(text)]

    @cached_property
    def days(self) -> set[tuple[int, ...]]:
        return {
            day for each in self.particulars if each.mark == "date" for day in identifiers.days_in(each.text)
        }

    @cached_property
    def figures(self) -> set[str]:
        numbers = (each.text for each in self.particulars if each.kind == "number")
        return {*map(identifiers.figure_of, numbers), *filter(str.isdigit, self.words)}

    @cached_property
    def by_key(self) -> dict[str, Particular]:
        """Each particular, and each part that gives it away, by its letters and digits alone."""
        whole = [each for each in self.particulars if each.kind not in ("number", "date")]
        parts = [part for each in whole for part in _parts(each)]
        # A later one wins, so the most telling marks come last.
        ranked = sorted(
            [*parts, *whole], key=lambda each: (each.sure, each.kind == "id", each.mark not in ("id", "name"))
        )
        return {key: each for each in ranked if (key := "".join(tokens(each.text)))}


def _bearing_on(text: str, own: Iterable[str]) -> list[str]:
    """A run's texts. Of a long run, such as a coding session, only the passages that share a suspect word."""
    texts = list(own)
    if sum(map(len, texts)) <= _READ_WHOLE:
        return texts
    starts = {word[:3] if word.isdigit() else word[:4] for word in suspects(text)}
    passages = (
        whole[at : at + _PASSAGE + _OVERLAP]
        for whole in (_ESCAPE.sub(_unescaped, each) for each in texts)
        for at in range(0, len(whole), _PASSAGE)
    )
    folded = ((each, each.lower() if each.isascii() else fold(each)) for each in passages)
    return [passage for passage, plain in folded if any(start in plain for start in starts)]


def _unescaped(escape: regex.Match[str]) -> str:
    """A tool's JSON may hold "Jos\\u00e9"."""
    return chr(int(escape[1], 16)) if escape[1] else "\n" if escape[2] else ""


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.lower() if text.isascii() else fold(text))


def _parts(whole: Particular) -> Iterator[Particular]:
    if whole.kind == "name":
        words = regex.findall(r"[\p{L}\p{M}]{2,}", whole.text)
        yield from (replace(whole, text=word) for word in words if fold(word) not in names.PARTICLES)
    elif whole.kind == "address":
        for part in regex.findall(r"\d{4,}|[^\d,\n]{4,}", whole.text):
            if not all(map(is_common, tokens(part))):
                yield replace(whole, text=part)
    elif whole.kind in ("card", "iban", "phone"):
        yield replace(whole, text=identifiers.digits_of(whole.text)[-4:], mark="last digits")
    if whole.kind in ("email", "id"):
        yield from (Particular(word, "name", "name", 0) for word in names.in_handle(whole.text))
    if whole.kind == "id":
        yield from (replace(whole, text=digits) for digits in regex.findall(r"\d{4,}", whole.text))


def _shared(text: str, run: _Texts, reader: _Texts, counts: Callable[[Particular], bool]) -> list[Particular]:
    """The run's particulars in the text, and whatever else looks like one and `counts`, unless known."""
    found = find(text)
    kept = [each for each in found if _is_known(each, reader)]
    private = [each for each in found if each not in kept and counts(each)]
    repeated = [
        each
        for each in _repeated(text, run)
        if not _is_known(each, reader) and not any(k.start <= each.start and each.end <= k.end for k in kept)
    ]
    # Where both cover the same words the run's mark wins, so that a value has one mark in every text.
    return _apart(sorted([*repeated, *private], key=lambda each: not each.sure))


def _is_known(found: Particular, reader: _Texts) -> bool:
    if found.kind == "name" and is_common(fold(found.text)):
        return any(regex.search(rf"\w,? {regex.escape(found.text)}\b", text) for text in reader.texts)
    return reader.hold(found.text)


def _is_private(found: Particular) -> bool:
    """Whether it is private whoever's it is. A long bare number may be a phone's or an account's."""
    if found.kind == "email":
        return fold(found.text).partition("@")[0] not in names.ROLES
    is_long = found.mark == "number" and len(tokens(found.text)[0]) >= 9
    return is_long or found.mark in ("card", "iban", "phone")


def _is_from(run: _Texts, found: Particular) -> bool:
    words = tokens(found.text)
    if found.mark == "last digits" and any(word.endswith(words[0]) for word in run.words):
        return True
    if run.hold(found.text) or (len(key := "".join(words)) > 5 and key in run.squeezed):
        return True
    if found.mark == "time":
        hour, minute = int(words[0]) % 12, words[1] if words[1].isdigit() else "00"
        return any(run.hold(f"{each} {minute}") for each in (hour, f"{hour:02}", hour + 12))
    if found.kind == "date":
        return not run.days.isdisjoint(identifiers.days_in(found.text))
    if found.kind == "number":
        return identifiers.figure_of(found.text) in run.figures
    if found.kind in ("name", "address"):
        return any(len(word) > 2 and _CASE_ENDING.sub("", word) in run.roots for word in words)
    return False


def _is_a_figure_of(run: _Texts, found: Particular) -> bool:
    """Stricter than `_is_from`, for what a reviewer wrote: the 10 of "10:30" is not their "$10"."""
    if found.kind == "date" or len(figure := identifiers.figure_of(found.text)) > 2:
        return _is_from(run, found)
    sums = (identifiers.figure_of(each.text) for each in run.particulars if each.mark == "amount")
    return figure in sums or any(regex.search(rf'": ?{figure}(?:\.0+)?[,}}]', text) for text in run.texts)


def _repeated(text: str, run: _Texts) -> Iterator[Particular]:
    """The run's particulars in the text, however they are spaced there."""
    read = list(_TOKEN.finditer(MARK.sub(lambda mark: "\0" * len(mark[0]), text)))
    folded = ["".join(tokens(token[0])) for token in read]
    for first, opening in enumerate(read):
        key = ""
        for last in range(first, min(first + _MOST_TOKENS, len(read))):
            if last > first and read[last].start() - read[last - 1].end() > 3:
                break
            key += folded[last]
            theirs = run.by_key.get(key)
            # "Alan" is not in "a lan".
            if theirs and not (last > first and theirs.kind == "name" and len(tokens(theirs.text)) == 1):
                start = opening.start()
                found = replace(theirs, text=text[start : read[last].end()], start=start)
                if not is_common(key) or names.is_written_as_one(text, start, found.end):
                    yield found


def _borrowed(text: str, run: _Texts, reader: _Texts) -> Iterator[Particular]:
    """The uncommon words that the text has from its run, and that its reader does not have."""
    rest = UNSPACED_FUNCTION_WORDS.sub(lambda word: " " * len(word[0]), text)
    rest = MARK.sub(lambda mark: " " * len(mark[0]), rest)
    for pair in _PAIR.finditer(rest, overlapped=True):
        if run.hold(pair[0][:2]) and not reader.hold(pair[0][:2]):
            yield Particular(pair[0], "name", DETAIL, pair.start())
    for token in _TOKEN.finditer(rest):
        word = "".join(tokens(token[0]))
        if len(token[0]) > 1 and not is_common(word) and reader.forms.isdisjoint(forms(word)):
            within_another = len(word) > 3 and not word.isdigit() and word in run.squeezed
            if stem(word) in run.stems or within_another:
                yield Particular(token[0], "name", "number" if word.isdigit() else DETAIL, token.start())


def _apart(found: Iterable[Particular]) -> list[Particular]:
    """In the order of the text, with those that overlap joined under the mark of the first and longest."""
    apart: list[Particular] = []
    for each in sorted(found, key=lambda each: (each.start, -each.end)):
        if not apart or each.start >= apart[-1].end:
            apart.append(each)
        elif each.end > apart[-1].end:
            apart[-1] = replace(apart[-1], text=apart[-1].text + each.text[apart[-1].end - each.start :])
    return apart


def marked(text: str, found: list[Particular]) -> str:
    """The text with a mark for each of these, which are in order and do not overlap."""
    rewritten = _rewritten(text, [(each, f"[{each.mark}]") for each in found])
    return _SAME_MARKS.sub(r"\1\2", rewritten) if found else text


def _rewritten(text: str, changes: list[tuple[Particular, str]]) -> str:
    pieces, at = [], 0
    for found, new in changes:
        pieces += [text[at : found.start], new]
        at = found.end
    return "".join([*pieces, text[at:]])
