"""Chooses the encoder that `THRICE_EMBEDDING_MODEL` asks for, or n-grams while it cannot be had."""

import logging
import time
from functools import partial

from django.conf import settings

from rules_app.language.embedding_models import DEFAULT_MODEL
from rules_app.language.encoders import (
    Encoder,
    EncoderUnavailable,
    LocalEncoder,
    NgramEncoder,
    ProviderEncoder,
)
from rules_app.patterns.selectors import FALLBACK_NOTE
from rules_app.review_model.selectors import PROVIDER_PREFIX, agents_sent_nowhere
from thrice.core import workspace
from thrice.llm import calls
from thrice.llm.chat import Busy, ModelFault
from thrice.llm.models import Provider

logger = logging.getLogger(__name__)
NO_MODEL = "none"
_RETRY_SECONDS = 600


class EncoderChoice:
    def __init__(self, model: str = "") -> None:
        self._asked: str = model or settings.THRICE_EMBEDDING_MODEL or DEFAULT_MODEL
        self._loaded: Encoder | None = None
        self._loaded_for = ""
        self._retry_at = 0.0

    @property
    def wanted(self) -> str:
        """What is asked for. When this changes, stored vectors are rebuilt."""
        if not (provider := self._provider()):
            return self._asked
        return " but not ".join([f"{self._asked}/{provider.model}", *agents_sent_nowhere()])

    @property
    def resting(self) -> bool:
        """The model could not be loaded a moment ago, so n-grams stand in for it."""
        return time.monotonic() < self._retry_at

    def __call__(self) -> Encoder:
        if self.resting:
            return NgramEncoder()
        if self._loaded is None or self._loaded_for != self.wanted:
            try:
                self._loaded, self._loaded_for = self._load(), self.wanted
            except EncoderUnavailable as error:
                self.failed(error)
                return NgramEncoder()
            none = isinstance(self._loaded, NgramEncoder)
            workspace.put(FALLBACK_NOTE, f"THRICE_EMBEDDING_MODEL is set to {NO_MODEL}." if none else None)
        return self._loaded

    def failed(self, error: EncoderUnavailable) -> None:
        logger.warning("Grouping by character n-grams for now. %s", error)
        self._loaded, self._retry_at = None, time.monotonic() + _RETRY_SECONDS
        workspace.put(FALLBACK_NOTE, str(error))

    def _load(self) -> Encoder:
        asked = self._asked
        if asked == NO_MODEL:
            return NgramEncoder()
        if not asked.startswith(PROVIDER_PREFIX):
            return LocalEncoder(settings.THRICE_HOME / "models", asked)
        if not (provider := self._provider()):
            raise EncoderUnavailable(f"THRICE_EMBEDDING_MODEL is {asked}, but no such model is connected.")
        return ProviderEncoder(provider.model, partial(_embed, provider.pk))

    def _provider(self) -> Provider | None:
        name = self._asked.removeprefix(PROVIDER_PREFIX)
        return Provider.objects.filter(name=name).first() if name != self._asked else None


def for_agent(encoder: Encoder, agent: str) -> Encoder:
    """N-grams in place of a provider's embeddings, if an admin chose that no model reads the agent's text."""
    if encoder.name.startswith(PROVIDER_PREFIX) and agent in agents_sent_nowhere():
        return NgramEncoder()
    return encoder


def _embed(provider_id: int, texts: list[str]) -> list[list[float]]:
    provider = Provider.objects.get(pk=provider_id)
    try:
        return calls.embed(provider, texts)
    except (Busy, ModelFault) as error:
        raise EncoderUnavailable(f"{provider} gave no embeddings: {error}") from error
