"""Similarity by character n-grams: no model and no dependencies, so a page can rank at once."""

from collections.abc import Iterable
from functools import lru_cache
from sys import intern

from rules_app.language.words import LONGEST_TEXT, content_words, fold, is_unspaced, overlap, words


def similarity(a: str, b: str) -> float:
    """How much wording two texts share, from 0 to 1. A contradiction scores like a paraphrase."""
    return overlap(ngrams(a), ngrams(b))


def rank(query: str, texts: Iterable[str]) -> list[tuple[int, float]]:
    """Every text's index and similarity to the query, best first; ties keep their order."""
    wanted = ngrams(query)
    scores = [
        len(wanted.intersection(listed)) / (len(wanted) * len(listed)) ** 0.5 if wanted and listed else 0.0
        for listed in map(_listed, texts)
    ]
    return sorted(enumerate(scores), key=lambda scored: -scored[1])


@lru_cache(maxsize=4096)
def ngrams(text: str) -> frozenset[str]:
    """N-grams of the content words, so that a shared "never use" does not make two rules alike."""
    return frozenset(_listed(text))


@lru_cache(maxsize=8192)
def _listed(text: str) -> tuple[str, ...]:
    """A tuple takes a tenth of the memory of a set, so thousands of them are also read much sooner."""
    found = content_words(text) or words(text) or fold(text[:LONGEST_TEXT]).split()
    return tuple(set().union(*map(_word_ngrams, found)))


@lru_cache(maxsize=8192)
def _word_ngrams(word: str) -> tuple[str, ...]:
    padded, sizes = (word, (1, 2)) if is_unspaced(word) else (f" {word} ", (3, 4))
    return tuple(intern(padded[at : at + size]) for size in sizes for at in range(len(padded) - size + 1))
