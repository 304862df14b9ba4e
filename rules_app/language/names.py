"""Find names, by the words that announce one, by well-known given names and by capital letters.

With no dictionary, a small place or a product cannot be told from a person, so those are found too.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import regex

from rules_app.language.common_words import GIVEN_NAMES, GRAMMAR, PLACES, is_common, is_verb
from rules_app.language.identifiers import field
from rules_app.language.verbs import VERBS
from rules_app.language.words import fold, may_be_english, vocabulary, words

PARTICLES = vocabulary("al bin bint da das de del della den der di do dos du el ibn la le ten ter van von zu")
# The mailboxes of a business, as in support@example.com.
ROLES = vocabulary("""
    accounts admin billing care contact feedback hello help info jobs legal mail noreply office orders press
    privacy returns sales security service support team
""")
_LONGEST_NAME = 5
_WORD = regex.compile(
    r"(?<![\w@])\p{L}[\p{L}\p{M}]*+(?:(?:-|(?<=\b\p{L})['’])\p{L}[\p{L}\p{M}]++)*+(?![\w@])"
)
# Whatever follows these is a name, even in lower case and even if it is a common word too.
_ANNOUNCED = regex.compile(
    r"(?i)\b(?:(?:my|her|his|their|first|last|full|the) (?:sur)?name(?: is|['’]s)|under the name(?: of)?"
    r"|ich hei(?:ß|ss)e|mein name ist|je m['’]appelle|mon nom est|me llamo|mi nombre es|mi chiamo|me chamo"
    r"|meu nome é|mijn naam is|ik heet|jag heter|nazywam się|benim adım|tên tôi là|меня зовут|اسمي|اسم من"
    r"|نام من|آقای|خانم|السيدة?|שמי|मेरा नाम|श्रीमती|श्री):? (?!(?:not|wrong|missing|spel\w+|mis\w+ed)\b)|"
    + field(
        r"(?:first|last|full|given|family|middle|sur|customer|passenger|vor|nach)[ _]?name|nombre|prénom|имя"
    )
    + r"(?!null\b|none\b|str(?:ing)?\b)"
)
# What follows these is a name unless it is a common word.
_LIKELY = regex.compile(
    r"\b(?:(?i:mr|mrs|ms|mx|dr|prof|sra?|mme|dott)\.?|(?i:miss|herrn?|frau|madame|monsieur|señora?|signora?"
    r"|senhora?|meneer|mevrouw|dear|liebe[r]?|chère|cher|estimad[oa]|prezad[oa]|gentile|уважаем(?:ый|ая))) |"
    + field(r"name|customer|passenger|patient|guest|recipient|from|kunde|nom|nome")
)
# What follows these is a name if it also has a capital.
_POSSIBLE = regex.compile(
    r"(?i)\b(?:hi|hello|hey|hallo|hola|bonjour|ciao|olá|guten tag|ich bin|hier ist|thanks|thank you|danke),? "
    r"|\b(?:regards|sincerely|cheers|best|thanks|grüßen?|gruß|cordialement|saludos),?\s{1,4}"
)
_SPEAKS = regex.compile(
    r" (?:wants|asks|asked|says|said|wrote|writes|called|ordered|emailed|phoned|complained|would like|here)\b"
)
_AS_A_PERSON = regex.compile(rf"['’]s\b|, (?:you|your|we|I|thank|thanks)\b|{_SPEAKS.pattern}")
# Where a common word is somebody, whatever its case, if the run has somebody of that name.
_ADDRESSED = regex.compile(
    r"(?i)(?<=\b(?:greet|thank|tell|told|remind|reassure|address|dear|hi|hello|mrs?\.?|ms\.?)(?:ed|ing)? )\w+"
    r"|\b\w+(?=['’]s\b| (?:said|says|asked|asks|wants|wrote)\b)|(?<=\bask(?:ed|ing)? )\w+(?= (?:for|to|if)\b)"
)
_AFTER_A_PLACE = regex.compile(r" (?:\([A-Z]{3}\)|(?i:international|airport|county|station)\b)")
_BEFORE_A_PLACE = regex.compile(
    r"(?r)\b(?:in|near|via|(?:flights?|trip|fly\w*|travel\w*) (?:from|to)|from \p{Lu}[\w ()]+ to) $"
)
_INTRODUCTION = regex.compile(r"(?ri)\b(?:i['’]?m|i am|this is) $")
_OF_PLACES = vocabulary("san santa las los fort saint new")
_SENTENCE_START = regex.compile(r"""(?r)(?:^|[.!?:\n|¿¡"“„«•>#\[(-]|\d\))[\s*_"'“]{0,8}$""")
_GERMAN = vocabulary(
    "der die das und ich ist nicht sie ihre ihr für mit bitte wir eine einen meine wurde den dem"
)
_DETERMINER = regex.compile(
    r"(?ri)\b(?:d(?:e[rnms]|ie|as)|[dkms]?ein\w*|ihr\w*|unser\w*|[zv][uo][mr]|[ai]m) $"
)
_CHINESE_SURNAME = (
    "[王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何林罗"
    "羅高郑鄭梁谢謝宋唐许許韩韓冯邓曹彭曾肖田董潘袁蔡蒋余]"
)
_UNSPACED = regex.compile(
    r"(?<!\p{Han})(?![客皆仕同模多各奥神]|患者|担当)"
    r"(?:\p{Han}{1,4}(?: \p{Han}{1,3})?|[\p{Katakana}ー・]{2,20})(?= ?(?:様|さま|さん|と申します))"
    r"|(?:名前は|[氏姓]名[:：] ?|私は(?=\p{Han}{2,5}です))\K[\p{Han}\p{Katakana}ー]{2,8}"
    rf"|(?:我叫|我是|名字是|客户|顾客|用户|收件人[:：]?)\K{_CHINESE_SURNAME}\p{{Han}}"
    r"(?:(?![的想要说在是和])\p{Han})?"
    rf"|{_CHINESE_SURNAME}\p{{Han}}{{0,2}}?(?=先生|女士|小姐)"
    r"|\b(?!고객|회원|선생)\p{Hangul}{2,4}?(?= ?(?:고객)?님| 씨)"
    r"|(?:이름은|저는) \K\p{Hangul}{2,4}?(?=입니다|이에요|예요|이고)"
)


class Name(NamedTuple):
    start: int
    end: int
    # Something more than one capital letter says that it is a person's.
    sure: bool = True
    mark: str = "name"


def find(text: str) -> Iterator[Name]:
    if not text.isascii():
        yield from (Name(*found.span()) for found in _UNSPACED.finditer(text))
    reader = _Reader(text)
    at = 0
    while at < len(reader.found):
        if reader.opens_a_name(at):
            last = reader.last_word(at)
            yield reader.name(at, last)
            at = last
        at += 1


def is_written_as_one(text: str, start: int, end: int) -> bool:
    """For a name that is a common word too: "thanks, Will" and "greet will", but not "Will it?"."""
    if _ADDRESSED.match(text, start):
        return True
    before = text[max(0, start - 6) : start]
    within = regex.search(r"[\w,] $", before)
    return text[start].isupper() and bool(
        within or regex.match(r"$|[,'’]| (?:is|was|has|had)\b", text, pos=end)
    )


def possible_in(text: str) -> list[str]:
    """The common words that only a run's own names can show to be somebody's."""
    pairs = pairwise(_WORD.findall(text.lower()))
    full = (f"{a} {b}" for a, b in pairs if a in GIVEN_NAMES and b not in GRAMMAR and b not in VERBS)
    return [*full, *(word for word in _ADDRESSED.findall(text) if fold(word) in GIVEN_NAMES)]


def in_handle(handle: str) -> list[str]:
    """The words of "mia_li_3668" or of "mia.li@example.com" that may be names."""
    parts = regex.findall(r"\p{L}{2,}", fold(handle.partition("@")[0] or handle))
    if "@" not in handle and not (GIVEN_NAMES.intersection(parts) or len(parts) > 1):
        return []
    return [part for part in parts if part in GIVEN_NAMES or not (is_common(part) or part in ROLES)]


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.found = list(_WORD.finditer(text))
        self.folded = [each[0].lower() if each[0].isascii() else fold(each[0]) for each in self.found]
        self.in_lower_case = {
            word for word, each in zip(self.folded, self.found, strict=True) if each[0].islower()
        }
        self.announced, self.likely, self.possible = (
            {cue.end() for cue in cues.finditer(text, overlapped=True)}
            for cues in (_ANNOUNCED, _LIKELY, _POSSIBLE)
        )
        self.english = may_be_english(text)
        # German gives every noun a capital.
        self.german = not self.english and len(_GERMAN.intersection(words(text))) > 0

    def opens_a_name(self, at: int) -> bool:
        word, start = self.folded[at], self.found[at].start()
        capital, common = self._has_capital(at), self._is_common(at)
        if capital and word in _OF_PLACES and self._has_surname(at):
            return word != "new" or not self._opens_a_sentence(at)
        if word in GRAMMAR and word not in GIVEN_NAMES:
            opens = start in self.announced or start in self.likely
            return word in PARTICLES and opens and self.last_word(at) > at
        if start in self.announced:
            return True
        # A card's brand, while a visa in lower case is a private matter.
        if self.found[at][0] == "Visa":
            return False
        greeted = capital and start in self.possible
        if greeted or start in self.likely:
            return not common or (capital and word in GIVEN_NAMES)
        if word in GIVEN_NAMES or word.partition("-")[0] in GIVEN_NAMES:
            alone = capital and (self._has_surname(at) or self._acts_as_a_person(at))
            return not common or alone or self._has_a_common_surname(at)
        if not (common or capital) and self.english:
            return self._is_a_full_name(at)
        if common or not capital or word in self.in_lower_case:
            return False
        if self.german:
            after_an_article = _DETERMINER.search(self.text, max(0, start - 12), start)
            return self._has_surname(at) and not (after_an_article or self._opens_a_sentence(at))
        return not self._opens_a_sentence(at) or self._has_surname(at) or self._acts_as_a_person(at)

    def name(self, first: int, last: int) -> Name:
        start, end = self.found[first].start(), self.found[last].end()
        cued = start in self.announced or start in self.likely or start in self.possible
        is_a_town = self.folded[first] in _OF_PLACES and not self._acts_as_a_person(last)
        if cued or not (is_a_town or GIVEN_NAMES.isdisjoint(self.folded[first : last + 1])):
            return Name(start, end)
        if is_a_town or _BEFORE_A_PLACE.search(self.text, max(0, start - 40), start):
            return Name(start, end, sure=False, mark="place")
        acts = self._acts_as_a_person(last)
        is_a_place = not acts and (self.folded[first] in PLACES or _AFTER_A_PLACE.match(self.text, end))
        # Two words stay sure either way, since "Sydney Thorsby" may be somebody.
        return Name(start, end, sure=last > first or acts, mark="place" if is_a_place else "name")

    def last_word(self, first: int) -> int:
        last = first
        start = self.found[first].start()
        announced = start in self.announced
        is_a_person = announced or start in self.likely or self.folded[first] in GIVEN_NAMES
        for at in range(first + 1, min(first + _LONGEST_NAME + 1, len(self.found))):
            if not self._follows(at):
                break
            word, written = self.folded[at], self.found[at][0]
            if word in PARTICLES or (len(word) == 1 and written.isupper() and word != "i"):
                continue
            if self._has_capital(first) or self.folded[first] in PARTICLES:
                surname = is_a_person and last == first and word not in GRAMMAR
                fits = not written.islower() and (surname or not self._is_common(at))
            else:
                alike = written.isupper() == self.found[first][0].isupper()
                alike &= is_a_person or not self._has_capital(at)
                fits = alike and (announced or self.english) and not self._is_common(at) and last - first < 2
                fits |= at == first + 1 and self._has_a_common_surname(first)
            if not fits:
                break
            last = at
        return last

    def _follows(self, at: int) -> bool:
        gap = self.text[self.found[at - 1].end() : self.found[at].start()]
        return gap in (" ", "\u00a0") or (gap == ". " and len(self.folded[at - 1]) == 1)

    def _has_capital(self, at: int) -> bool:
        written = self.found[at][0]
        return written[0].isupper() and not written.removesuffix("s").isupper()

    def _is_common(self, at: int) -> bool:
        return all(len(part) < 2 or is_common(part) for part in regex.split("[-']", self.folded[at]))

    def _has_surname(self, at: int) -> bool:
        last = self.last_word(at)
        return last > at and not self._is_common(last)

    def _has_a_common_surname(self, at: int) -> bool:
        """As in "Will Brown here", "a refund for Mark Price" and "this is will brown"."""
        if self.folded[at] not in GIVEN_NAMES or at + 1 == len(self.found) or not self._follows(at + 1):
            return False
        if self.folded[at + 1] in GRAMMAR or self._has_capital(at) != self._has_capital(at + 1):
            return False
        start, end = self.found[at].start(), self.found[at + 1].end()
        if self._has_capital(at):
            return not self._opens_a_sentence(at) or self._acts_as_a_person(at + 1) or end == len(self.text)
        introduced = start in self.announced or self._is_introduced(at)
        return not is_verb(self.folded[at + 1]) and bool(introduced or _SPEAKS.match(self.text, end))

    def _is_a_full_name(self, at: int) -> bool:
        """For two uncommon words that are all in capitals, or have none."""
        last = self.last_word(at)
        if last != at + 1 or min(len(self.folded[at]), len(self.folded[last])) < 4:
            return False
        # Within a sentence a comma says nothing: "due to a family emergency, I cannot fly".
        acts = (_AS_A_PERSON if self._opens_a_sentence(at) else _SPEAKS).match(
            self.text, self.found[last].end()
        )
        return self.found[at][0].isupper() or self._is_introduced(at) or bool(acts)

    def _is_introduced(self, at: int) -> bool:
        start = self.found[at].start()
        return bool(_INTRODUCTION.search(self.text, max(0, start - 12), start))

    def _acts_as_a_person(self, at: int) -> bool:
        is_an_adverb = self.folded[at].endswith("ly")
        return not is_an_adverb and bool(_AS_A_PERSON.match(self.text, self.found[at].end()))

    def _opens_a_sentence(self, at: int) -> bool:
        start = self.found[at].start()
        return bool(_SENTENCE_START.search(self.text[max(0, start - 12) : start]))
