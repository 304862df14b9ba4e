"""Reduce text in any script to comparable words."""

import re
import unicodedata
from functools import lru_cache

LONGEST_TEXT = 2_000

_HAN = "\u3400-\u9fff"
_HIRAGANA = "\u3040-\u309f"
_KATAKANA = "\u30a0-\u30ff"
_UNSPACED = f"{_HAN}{_HIRAGANA}{_KATAKANA}\u0e00-\u0e7f"
_INDIC = "\u0900-\u0963\u0966-\u0dff"
_WORD = re.compile(
    f"[{_HAN}]+|[{_HIRAGANA}]+|[{_KATAKANA}]+|[\u0e00-\u0e7f]+|[{_INDIC}]+|[^\\W_{_UNSPACED}]+"
)
_STARTS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_STARTS_HIRAGANA = re.compile(f"[{_HIRAGANA}]")
_ACCENTS = re.compile("[\u0300-\u036f\u064b-\u0652\u0640]")
_SENTENCE_END = re.compile(r"(?<=[.!?؟])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])|\n")
_VARIANTS = str.maketrans("’‘يك\u200c۰۱۲۳۴۵۶۷۸۹٠١٢٣٤٥٦٧٨٩", "''یک " + "0123456789" * 2)


def vocabulary(text: str) -> frozenset[str]:
    """A set of words, folded as the text that they will be compared with is."""
    return frozenset(fold(text).split())


def fold(text: str) -> str:
    """Erase differences of case, width, accent, and Arabic or Persian letter form."""
    text = unicodedata.normalize("NFKC", text).casefold().translate(_VARIANTS)
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))


# Grammar, negation and the verbs that any instruction might use: none says what a text is about.
_ENGLISH = vocabulary("""
    a about after again all also always am an and any are aren as at be because been before being both but by
    can cannot could d did didn do does doesn doing don done each either ever every for from had has have he
    her here his how i if in instead into is isn it its just ll m may me must mustn my need needs never no
    nor not of off on onto or our out please rather re s shall she should shouldn so some such sure t than
    that the their them then there these they this those to too unless until up us ve very was wasn we were
    what when whenever where whether which while who why will with without won would you your
    add added adding adds avoid contain contains ensure get gets getting give given gives include included
    includes including keep make makes making put puts putting remember stop try use used uses using write
    writes writing written anymore anywhere altogether entirely
""")
_OTHER_LANGUAGES = vocabulary("""
    aber als am an auf aus bei benutze benutzen bitte das dem den der des die du ein eine einem einen einer
    enthalten es für im immer ist jede jedem jeden jeder jedes kein keine keinen mit muss müssen nicht nie
    niemals oder sie sind soll sollen stets und verwende verwenden von werden zu zum zur
    ajoute ajouter ajoutez au aux avec ce ces chaque dans de doit du en est et il jamais l la le les ne ou
    par pas pour que sur toujours tous tout un une utilise utiliser utilisez vous
    al cada con debe del el las lo los nunca para por se siempre su una usa usar use uses y
    com da dos em na não o os sempre um uma che di gli mai non usare
    в всегда для и из используй используйте к на не никогда по с
    از است استفاده این با باید برای به در را شود ها های هر هرگز همیشه و کن کنید که یک نکن نکنید نباید می
""")
FUNCTION_WORDS = _ENGLISH | _OTHER_LANGUAGES
UNSPACED_FUNCTION_WORDS = re.compile(
    "不要|不得|不能|切勿|禁止|避免|必须|务必|始终|总是|一定|每次|应该|使用|添加|[的了是在请要都把和别使必常]"
)
_SUFFIX = re.compile(r"(?<=\w{3})(?:ies|ied|ying|ing|ed|(?<!s)s|ly|y)$")
_STEM_LENGTH = 6


def is_unspaced(word: str) -> bool:
    return bool(_STARTS_UNSPACED.match(word))


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def words(text: str) -> list[str]:
    """Folded words; in a script without spaces, runs of one kind of character."""
    return _WORD.findall(fold(text[:LONGEST_TEXT]))


def content_words(text: str) -> list[str]:
    """The words that say what a text is about."""
    found = words(UNSPACED_FUNCTION_WORDS.sub(" ", text[:LONGEST_TEXT]))
    return [word for word in found if word not in FUNCTION_WORDS and not _STARTS_HIRAGANA.match(word)]


def may_be_english(text: str) -> bool:
    """False for other scripts, and for Latin text with more signs of another language than of English."""
    letters = [letter for letter in text[:LONGEST_TEXT] if letter.isalpha()]
    latin = [letter for letter in letters if "LATIN" in unicodedata.name(letter, "")]
    if not letters or len(latin) < 0.85 * len(letters):
        return False
    found = words(text)
    english = sum(word in _ENGLISH for word in found)
    foreign = (
        sum(word in _OTHER_LANGUAGES for word in found) + sum(not letter.isascii() for letter in latin) // 2
    )
    return foreign <= english


@lru_cache(maxsize=32768)
def stem(word: str) -> str:
    """Strip English endings, then truncate, which serves tolerably for other languages too."""
    word = _SUFFIX.sub("", word)
    length = _STEM_LENGTH + (3 if word.startswith(("inter", "over", "trans", "under")) else 0)
    return re.sub(r"(?<=\w{3})e$|(?<=\w\w([^\W\d]))\1$", "", word)[:length]


@lru_cache(maxsize=8192)
def terms(text: str) -> frozenset[str]:
    """Stems of the content words, with character pairs standing in for words that have no spaces."""
    found: set[str] = set()
    for word in content_words(text):
        if is_unspaced(word):
            found.update(word[start : start + 2] for start in range(max(1, len(word) - 1)))
        else:
            found.add(word if word.isdigit() else stem(word))
    return frozenset(found)


def overlap(a: frozenset[str], b: frozenset[str]) -> float:
    """The cosine of two sets: 1 when equal, 0 when they share nothing."""
    return float(len(a & b) / (len(a) * len(b)) ** 0.5) if a and b else 0.0


def coverage(part: frozenset[str], whole: frozenset[str]) -> float:
    """The share of `part` that is found in `whole`."""
    return len(part & whole) / len(part) if part else 0.0
