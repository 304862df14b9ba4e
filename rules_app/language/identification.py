"""Which language a note is in, and whether Thrice can tell a "do" from a "do not" in it."""

from functools import cache, lru_cache
from typing import Any

from rules_app.language.words import LONGEST_TEXT, may_be_english, words

ENGLISH = "en"
# The languages whose negations `lexicon` lists, by their ISO 639-1 codes.
READABLE = {
    "zh": "Chinese",
    "nl": "Dutch",
    ENGLISH: "English",
    "fr": "French",
    "de": "German",
    "it": "Italian",
    "ja": "Japanese",
    "ko": "Korean",
    "fa": "Persian",
    "pt": "Portuguese",
    "ru": "Russian",
    "es": "Spanish",
}
_PLAINLY_ENGLISH = frozenset(("the", "use", "not", "never", "always", "with", "without", "should", "too"))
# On two or three words the classifier spreads its guesses widely. Other languages give English far less.
_LIKELY_ENGLISH = 0.02
_POSSIBLE = 0.02


@lru_cache(maxsize=8192)
def language_of(text: str) -> str:
    """An ISO 639 code. Only workers call it, since the classifier needs numpy."""
    found, possible = words(text), may_be_english(text)
    if possible and (found[:1] == ["no"] or _PLAINLY_ENGLISH.intersection(found)):
        return ENGLISH
    ranked = _ranked(text)
    return ENGLISH if possible and ranked[ENGLISH] >= _LIKELY_ENGLISH else next(iter(ranked))


def is_in(text: str, language: str) -> bool:
    """Whether it is in this readable language, or is taken for a close relative, as Spanish for Galician."""
    if (found := language_of(text)) in READABLE:
        return found == language
    ranked = _ranked(text)
    return max(READABLE, key=ranked.__getitem__) == language != ENGLISH and ranked[language] >= _POSSIBLE


def _ranked(text: str) -> dict[str, float]:
    return dict(_classifier().rank(text[:LONGEST_TEXT].encode(errors="replace")))


@cache
def _classifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
