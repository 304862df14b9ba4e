"""How a text and a query are cut into words for the full-text indexes, on either database."""

import re
import unicodedata

# Raise it when `spaced` changes, and every workspace rebuilds its indexes.
VERSION = 1
# Arabic and Persian keyboards give different characters for the same letters and digits.
_VARIANTS = "\u064a\u0649\u0643" + "".join(
    chr(zero + digit) for zero in (0x660, 0x6F0) for digit in range(10)
)
_USUAL = "\u06cc\u06cc\u06a9" + "0123456789" * 2
_TRANSLATION = str.maketrans(_VARIANTS, _USUAL)
_REPLACEMENTS = (
    # Arabic vowel marks and the stroke that stretches a word.
    (r"[\u0640\u064b-\u0652]", ""),
    # Spaces, punctuation, symbols and emoji.
    (
        r"[\u0001-\u002f\u003a-\u0040\u005b-\u0060\u007b-\u00bf\u060c\u061b\u061f\u06d4\u0964"
        r"\u2000-\u2bff\u3000-\u303f\u30fb\ufe00-\ufe0f\ufffd\U0001f000-\U0001faff]+",
        " ",
    ),
    # Thai, Lao, kana and Chinese characters have no spaces. Each is a word, and a query for several a phrase.
    (r"([\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f])", r" \1 "),
)
# For ASCII a table gives the same result several times faster.
_ASCII = {code: " " for code in range(1, 128) if not chr(code).isalnum()}
_SPACES = re.compile("  +")


def spaced(text: str) -> str:
    """Letter case is left to the database, which folds the text and the query alike."""
    if text.isascii():
        return _SPACES.sub(" ", text.translate(_ASCII))
    text = unicodedata.normalize("NFKC", text).translate(_TRANSLATION)
    for pattern, replacement in _REPLACEMENTS:
        text = re.sub(pattern, replacement, text)
    return text
