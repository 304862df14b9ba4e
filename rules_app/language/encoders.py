"""Turn texts into unit vectors: with a local model, a provider's endpoint, or no model at all."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rules_app.language.embedding_models import DEFAULT_MODEL, is_english_only, load_model
from rules_app.language.identification import ENGLISH, language_of
from rules_app.language.ngrams import ngrams
from rules_app.language.words import LONGEST_TEXT, content_words

Vectors = NDArray[np.float32]
Embed = Callable[[list[str]], list[list[float]]]

# The share of the common direction that is removed. At 1, a text could be left with a zero vector.
_BACKGROUND_REMOVED = np.float32(0.95)
_UNRELATED = (
    "Water the ferns twice a week.",
    "Never leave the kiln unattended.",
    "The violin was out of tune again.",
    "Always wear a helmet on the scaffolding.",
    "Don't feed the horses after dusk.",
    "You forgot to lower the anchor.",
    "Use a softer brush for the varnish.",
    "Telescopes must cool down before observing.",
    "Stop the match when the referee whistles.",
    "I should have folded the parachute first.",
    "Please return the costumes to the theatre.",
    "Check the glacier for crevasses.",
    "The jury has not reached a verdict.",
    "Shuffle the deck before dealing.",
    "Keep the vaccine refrigerated.",
    "Make sure the tractor has enough diesel.",
)


class EncoderUnavailable(Exception):
    """The model cannot be loaded, or answered with something other than one vector a text."""


class Encoder(Protocol):
    @property
    def name(self) -> str:
        """Stored with each vector; vectors under different names cannot be compared."""

    def can_read(self, text: str) -> bool: ...

    def encode(self, texts: Sequence[str]) -> Vectors:
        """One row of unit length for each text."""

    def encode_phrases(self, phrases: Collection[str]) -> dict[str, Vectors]:
        """For parts of notes, which are asked for again and again and are not stored."""


class NgramEncoder:
    """Hashed character n-grams. Reads any script, but sees only shared wording."""

    name = "ngrams:v1"
    _DIMENSIONS = 512

    def can_read(self, text: str) -> bool:
        return True

    def encode(self, texts: Sequence[str]) -> Vectors:
        vectors = np.zeros((len(texts), self._DIMENSIONS), dtype=np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for ngram in ngrams(text):
                # The sign makes collisions cancel out where they would otherwise add up to a likeness.
                digest = int.from_bytes(blake2b(ngram.encode(errors="replace"), digest_size=4).digest())
                vector[digest % self._DIMENSIONS] += 1 if digest >> 31 else -1
        return _unit(vectors)

    def encode_phrases(self, phrases: Collection[str]) -> dict[str, Vectors]:
        return dict(zip(phrases, self.encode(list(phrases)), strict=True))


class ProviderEncoder:
    """A provider's embeddings endpoint. Whatever `embed` raises reaches the caller, who may retry."""

    _BATCH = 64
    _PHRASES_KEPT = 10_000

    def __init__(self, model: str, embed: Embed) -> None:
        self.name = f"provider:{model}:v1"
        self._model = model
        self._embed = embed
        self._phrases: dict[str, Vectors] = {}

    def can_read(self, text: str) -> bool:
        return not is_english_only(self._model) or language_of(text) == ENGLISH

    def encode(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.zeros((0, 0), dtype=np.float32)
        vectors = self._topics(texts)
        if vectors.shape[1] != len(self._background):
            raise EncoderUnavailable(f"The embedding model {self._model} changed the size of its vectors.")
        vectors -= _BACKGROUND_REMOVED * np.outer(vectors @ self._background, self._background)
        return _unit(vectors)

    def encode_phrases(self, phrases: Collection[str]) -> dict[str, Vectors]:
        if len(self._phrases) > self._PHRASES_KEPT:
            self._phrases.clear()
        new = [phrase for phrase in phrases if phrase not in self._phrases]
        self._phrases.update(zip(new, self.encode(new), strict=True))
        return {phrase: self._phrases[phrase] for phrase in phrases}

    @cached_property
    def _background(self) -> Vectors:
        """The direction that all instructions share. Without it, one threshold suits most models."""
        background: Vectors = _unit(self._topics(_UNRELATED).sum(axis=0, keepdims=True))[0]
        return background

    def _topics(self, texts: Sequence[str]) -> Vectors:
        """Average each text with its content words, so that its subject outweighs its phrasing."""
        inputs = [_clean(form) for text in texts for form in (text, " ".join(content_words(text)) or text)]
        distinct = list(dict.fromkeys(inputs))
        batches = (distinct[start : start + self._BATCH] for start in range(0, len(distinct), self._BATCH))
        embedded = _unit(self._checked([self._embed(batch) for batch in batches], len(distinct)))
        row_of = {text: row for row, text in enumerate(distinct)}
        vectors = embedded[[row_of[text] for text in inputs]]
        return _unit(vectors[::2] + vectors[1::2])

    def _checked(self, replies: list[list[list[float]]], count: int) -> Vectors:
        problem = f"The embedding model {self._model} did not return one vector for each text."
        try:
            vectors = np.array([row for reply in replies for row in reply], dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise EncoderUnavailable(problem) from error
        if vectors.ndim != 2 or len(vectors) != count or not vectors.size or not np.isfinite(vectors).all():
            raise EncoderUnavailable(problem)
        return vectors


class LocalEncoder(ProviderEncoder):
    """A model run in this process by fastembed. Creating one loads it, and fetches it if need be."""

    def __init__(self, cache_dir: Path | str, model: str = DEFAULT_MODEL) -> None:
        try:
            embed = load_model(model, Path(cache_dir))
        except Exception as error:  # The hub, the tokenizer and ONNX share no base class.
            raise EncoderUnavailable(f"The embedding model {model} could not be loaded: {error}") from error
        super().__init__(model, embed)
        self.name = f"local:{model}:v1"


def _clean(text: str) -> str:
    """Tokenizers refuse lone surrogates, and endpoints refuse empty strings."""
    return text[:LONGEST_TEXT].encode(errors="replace").decode().replace("\0", " ").strip() or "?"


def _unit(vectors: Vectors) -> Vectors:
    vectors[~vectors.any(axis=1), 0] = 1
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors
