"""Fetch and load embedding models. fastembed is imported here only, and only when one is loaded."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_HUB_TIMEOUT_SECONDS = 5
_MULTILINGUAL = re.compile(r"multilingual|-m3|labse|-(?:zh|de|es)\b", re.IGNORECASE)
_ENGLISH = re.compile(
    r"minilm|mpnet|-en\b|english|\b(?:e5|gte)-|arctic|mxbai|nomic-embed-text", re.IGNORECASE
)


def is_english_only(model: str) -> bool:
    """Judged by name, since models do not declare it. An unknown model is trusted with any script."""
    return bool(_ENGLISH.search(model)) and not _MULTILINGUAL.search(model)


def load_model(model: str, cache_dir: Path) -> Callable[[list[str]], list[list[float]]]:
    """Load from the cache, and ask the hub only for a model that is not there."""
    from fastembed import TextEmbedding
    from huggingface_hub import model_info

    repository = _register(model)
    loaded = None
    if any(cache_dir.glob(f"models--{repository.replace('/', '--')}/snapshots/*/**/*.onnx")):
        with suppress(Exception):  # An interrupted download is completed below.
            loaded = TextEmbedding(model, cache_dir=str(cache_dir), threads=1, local_files_only=True)
    if loaded is None:
        # fastembed sleeps between its retries; one short request finds out sooner that we are offline.
        model_info(repository, timeout=_HUB_TIMEOUT_SECONDS)
        loaded = TextEmbedding(model, cache_dir=str(cache_dir), threads=1)
    # One text at a time: a quantized model scales by the batch, so neighbours would change a vector.
    return lambda texts: [vector.tolist() for vector in loaded.embed(texts, batch_size=1)]


def _register(model: str) -> str:
    """Return the model's hub repository. One that fastembed does not list is taken to be mean-pooled."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    for known in TextEmbedding.list_supported_models():
        if known["model"].lower() == model.lower():
            return str(known["sources"]["hf"] or model)
    TextEmbedding.add_custom_model(
        model,
        pooling=PoolingType.MEAN,
        normalization=True,
        sources=ModelSource(hf=model),
        dim=0,  # Descriptive only: the width comes from the model's output.
        model_file="onnx/model_quantized.onnx" if model.startswith("Xenova/") else "onnx/model.onnx",
    )
    return model
