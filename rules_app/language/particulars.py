"""Find a task's particulars (its names, addresses and numbers), and keep them out of what other tasks read.

`own` is the texts of the run that a text came from, and `known` the texts that its reader has anyway.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import regex

from rules_app.language import identifiers, names
from rules_app.language.common_words import GRAMMAR, forms, is_common
from rules_app.language.words import UNSPACED_FUNCTION_WORDS, fold, is_unspaced, stem

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
# A number, a word, or one character of a script without spaces.
_TOKEN = regex.compile(rf"\d+|[{_UNSPACED}]|(?:(?![{_UNSPACED}])[\p{{L}}\p{{M}}])+")
_ESCAPE = regex.compile(r"\\+(?:u(?![dD][89a-fA-F])([\da-fA-F]{4})|([nrt])|(?=[\"/]))")
_CASE_ENDING = regex.compile(r"(?<=\w{3})(?:s|[aeiouyаеиоуыяю]{1,2}[mм]?)$")
_MOST_TOKENS = 24
_DETAIL = "detail"
_MARKS = {shape.mark for shape in identifiers.SHAPES} | {"name", _DETAIL}
MARK = regex.compile(rf"\[({'|'.join(sorted(_MARKS))})\]")


@dataclass(frozen=True)
class Particular:
    text: str
    # One of name, address, email, phone, card, iban, id, number, date and url.
    kind: str
    # What stands in for it, without the brackets: "order number" is one kind of id.
    mark: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def find(text: str) -> list[Particular]:
    """Everything that looks like a particular, in the order of the text."""
    found: list[Particular] = []
    rest = MARK.sub(lambda mark: "\0" * len(mark[0]), text)
    for shape in identifiers.SHAPES:
        matches = (match for match in shape.pattern.finditer(rest) if shape.test(match[0]))
        new = [Particular(match[0], shape.kind, shape.mark, match.start()) for match in matches]
        # What one shape has taken is blanked, so that an order number cannot be a phone number too.
        rest = _rewritten(rest, [(each, "\0" * len(each.text)) for each in new])
        found += new
    found += (Particular(text[start:end], "name", "name", start) for start, end in names.spans(rest))
    return _apart(found)


def replaced(text: str, own: Iterable[str], known: Iterable[str] = ()) -> str:
    """The text with marks such as [name] for what it shares with its run, for a person to look over.

    Cards, IBANs, phone numbers and people's email addresses are replaced wherever they came from.
    """
    return _marked(text, shared(text, own, known))


def shared(text: str, own: Iterable[str], known: Iterable[str] = ()) -> list[Particular]:
    """What `replaced` replaces."""
    return _shared(text, _Texts(own), _Texts(known), strict=False)


def general(text: str, own: Iterable[str], known: Iterable[str] = ()) -> str:
    """What is safe of a lesson that nobody sees before another task reads it, or "" if too little is.

    Every particular goes, and so does every uncommon word that its run had and its reader has not.
    """
    run, reader = _Texts(own), _Texts(known)
    found = _apart([*_shared(text, run, reader, strict=True), *_borrowed(text, run, reader)])
    lesson = _marked(text, found)
    left = [word for word in _tokens(MARK.sub(" ", lesson)) if word not in GRAMMAR and not word.isdigit()]
    return "" if found and len(left) < max(2, len(MARK.findall(lesson)) + 1) else lesson


class _Texts:
    """Texts, read so that letter case, accents and spacing make no difference."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = [_ESCAPE.sub(_unescaped, text) for text in dict.fromkeys(texts) if text]
        self._spaced = " \n ".join(["", *(" ".join(_tokens(text)) for text in self.texts), ""])
        self.words = frozenset(self._spaced.split())

    def hold(self, text: str) -> bool:
        return f" {' '.join(_tokens(text))} " in self._spaced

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
        whole.sort(key=lambda each: (each.kind == "id" and each.mark != "id", each.kind == "id"))
        return {key: each for each in (*parts, *whole) if (key := "".join(_tokens(each.text)))}


def _unescaped(escape: regex.Match[str]) -> str:
    """A tool's JSON may hold "Jos\\u00e9"."""
    return chr(int(escape[1], 16)) if escape[1] else "\n" if escape[2] else ""


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.lower() if text.isascii() else fold(text))


def _parts(whole: Particular) -> Iterator[Particular]:
    if whole.kind == "name":
        words = regex.findall(r"[\p{L}\p{M}]{2,}", whole.text)
        yield from (replace(whole, text=word) for word in words if fold(word) not in names.PARTICLES)
    elif whole.kind == "address":
        for part in regex.findall(r"\d{4,}|[^\d,\n]{4,}", whole.text):
            if not all(map(is_common, _tokens(part))):
                yield replace(whole, text=part)
    elif whole.kind in ("card", "iban", "phone"):
        yield replace(whole, text=identifiers.digits_of(whole.text)[-4:], mark="last digits")
    if whole.kind in ("email", "id"):
        yield from (Particular(word, "name", "name", 0) for word in names.in_handle(whole.text))
    if whole.kind == "id":
        yield from (replace(whole, text=digits) for digits in regex.findall(r"\d{4,}", whole.text))


def _shared(text: str, run: _Texts, reader: _Texts, *, strict: bool) -> list[Particular]:
    found = find(text)
    kept = [each for each in found if _is_known(each, reader)]
    private = [each for each in found if each not in kept and (strict or _is_private(each, run))]
    repeated = [
        each
        for each in _repeated(text, run)
        if not _is_known(each, reader) and not any(k.start <= each.start and each.end <= k.end for k in kept)
    ]
    # Where both cover the same words, the run's word for it wins, since the run had more context.
    return _apart([*(each for each in repeated if each.mark != "id"), *private, *repeated])


def _is_known(found: Particular, reader: _Texts) -> bool:
    if found.kind == "name" and is_common(fold(found.text)):
        return any(regex.search(rf"\w,? {regex.escape(found.text)}\b", text) for text in reader.texts)
    return reader.hold(found.text)


def _is_private(found: Particular, run: _Texts) -> bool:
    """Whether something that looks like a particular is the run's own, or is private whoever's it is."""
    tokens = _tokens(found.text)
    if found.kind == "email":
        return run.hold(found.text) or fold(found.text).partition("@")[0] not in names.ROLES
    if found.kind in ("card", "iban", "phone") or (found.mark == "number" and len(tokens[0]) >= 9):
        return found.mark != "last digits" or tokens[0] in run.squeezed
    if run.hold(found.text) or (len(key := "".join(tokens)) > 5 and key in run.squeezed):
        return True
    if found.mark == "time":
        hour, minute = int(tokens[0]) % 12, tokens[1] if tokens[1].isdigit() else "00"
        return any(run.hold(f"{each} {minute}") for each in (hour, f"{hour:02}", hour + 12))
    if found.kind == "date":
        return not run.days.isdisjoint(identifiers.days_in(found.text))
    if found.kind == "number":
        return identifiers.figure_of(found.text) in run.figures
    if found.kind in ("name", "address"):
        return any(len(word) > 2 and _CASE_ENDING.sub("", word) in run.roots for word in tokens)
    return False


def _repeated(text: str, run: _Texts) -> Iterator[Particular]:
    """The run's particulars in the text, however they are spaced there."""
    tokens = list(_TOKEN.finditer(MARK.sub(lambda mark: "\0" * len(mark[0]), text)))
    folded = ["".join(_tokens(token[0])) for token in tokens]
    for first, opening in enumerate(tokens):
        key = ""
        for last in range(first, min(first + _MOST_TOKENS, len(tokens))):
            if last > first and tokens[last].start() - tokens[last - 1].end() > 3:
                break
            key += folded[last]
            theirs = run.by_key.get(key)
            # "Alan" is not in "a lan".
            if theirs and not (last > first and theirs.kind == "name" and len(_tokens(theirs.text)) == 1):
                start = opening.start()
                found = replace(theirs, text=text[start : tokens[last].end()], start=start)
                if not is_common(key) or _is_written_as_a_name(found, text):
                    yield found


def _is_written_as_a_name(found: Particular, text: str) -> bool:
    """For a name that is a common word too: "thanks, Will" and "Will, it has shipped", but not "Will it?"."""
    within = regex.search(r"[\w,.] $", text[max(0, found.start - 2) : found.start]) and not regex.search(
        r"(?<!\b(?:Mr|Mrs|Ms|Dr))\. $", text[max(0, found.start - 6) : found.start]
    )
    return found.text[0].isupper() and bool(within or text[found.end : found.end + 1] in ",'’")


def _borrowed(text: str, run: _Texts, reader: _Texts) -> Iterator[Particular]:
    """The uncommon words that the text has from its run, and that its reader does not have."""
    rest = UNSPACED_FUNCTION_WORDS.sub(lambda word: " " * len(word[0]), text)
    rest = MARK.sub(lambda mark: " " * len(mark[0]), rest)
    for token in _TOKEN.finditer(rest):
        word = "".join(_tokens(token[0]))
        if is_unspaced(word):
            # Two characters stand in for a word. Japanese writes its grammar in hiragana.
            pair = rest[token.start() : token.start() + 2]
            is_a_word = regex.fullmatch(rf"[{_UNSPACED}ー]{{2}}", pair) and not regex.search(
                r"\p{Hiragana}", pair
            )
            if is_a_word and run.hold(pair) and not reader.hold(pair):
                yield Particular(pair, "name", _DETAIL, token.start())
        elif len(word) > 1 and not is_common(word) and reader.forms.isdisjoint(forms(word)):
            within_another = len(word) > 3 and not word.isdigit() and word in run.squeezed
            if stem(word) in run.stems or within_another:
                yield Particular(token[0], "name", "number" if word.isdigit() else _DETAIL, token.start())


def _apart(found: Iterable[Particular]) -> list[Particular]:
    """In the order of the text, with those that overlap joined under the mark of the first and longest."""
    apart: list[Particular] = []
    for each in sorted(found, key=lambda each: (each.start, -each.end)):
        if not apart or each.start >= apart[-1].end:
            apart.append(each)
        elif each.end > apart[-1].end:
            apart[-1] = replace(apart[-1], text=apart[-1].text + each.text[apart[-1].end - each.start :])
    return apart


def _marked(text: str, found: list[Particular]) -> str:
    marked = _rewritten(text, [(each, f"[{each.mark}]") for each in found])
    return (
        regex.sub(r"(\[(?:name|detail)\])(?:[ -]?\1)+|(\[address\])(?:,? \2)+", r"\1\2", marked)
        if found
        else text
    )


def _rewritten(text: str, changes: list[tuple[Particular, str]]) -> str:
    pieces, at = [], 0
    for found, new in changes:
        pieces += [text[at : found.start], new]
        at = found.end
    return "".join([*pieces, text[at:]])
