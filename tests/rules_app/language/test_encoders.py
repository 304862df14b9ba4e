import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rules_app.language.encoders import EncoderUnavailable, LocalEncoder, NgramEncoder, ProviderEncoder


def embed_by_ngrams(texts):
    assert all(text.encode() for text in texts)
    return NgramEncoder().encode(texts).tolist()


@pytest.mark.parametrize("encoder", [NgramEncoder(), ProviderEncoder("acme", embed_by_ngrams)])
@settings(derandomize=True, max_examples=30, deadline=None)
@given(texts=st.lists(st.text() | st.just("\0\ud800"), max_size=3))
def test_every_text_gets_a_unit_vector(encoder, texts):
    vectors = encoder.encode(texts)
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1] * len(texts), abs=1e-5)


def test_a_model_that_finds_everything_alike_is_rescaled():
    def embed(texts):
        return [[*vector, 2.0] for vector in embed_by_ngrams(texts)]

    a, b, c = ProviderEncoder("acme", embed).encode(["Add a watermark.", "Watermark it.", "No slang."])
    assert a @ b > 0.8
    assert a @ c < 0.2


@pytest.mark.parametrize(
    "reply", [None, [], [[1.0]], [[1.0], [1.0, 2.0]], [[], []], [["x"], ["y"]], [[float("nan")], [1.0]]]
)
def test_a_malformed_reply_is_refused(reply):
    with pytest.raises(EncoderUnavailable, match="one vector for each text"):
        ProviderEncoder("acme", lambda texts: reply).encode(["No slang."])


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("No slang.", True),
        ("Mention the café.", True),
        ("Squash commits.", True),
        ("Spell café correctly.", True),
        ("不要使用 API 缩写。", False),
        ("قیمت را ذکر کنید", False),
        ("Nenne niemals den Preis.", False),
        ("Ne mentionnez pas le prix.", False),
    ],
)
def test_an_english_model_declines_other_languages(text, english):
    assert ProviderEncoder("all-MiniLM-L6-v2", embed_by_ngrams).can_read(text) == english
    assert ProviderEncoder("paraphrase-multilingual-MiniLM-L12-v2", embed_by_ngrams).can_read(text)


def test_being_offline_is_one_clear_error_without_retries(tmp_path, monkeypatch):
    def unreachable(*args, **kwargs):
        raise ConnectionError("no route")

    fastembed = pytest.importorskip("fastembed")
    monkeypatch.setattr("huggingface_hub.model_info", unreachable)
    monkeypatch.setattr(fastembed.TextEmbedding, "__init__", lambda *_, **__: pytest.fail("retried"))
    with pytest.raises(EncoderUnavailable, match="all-MiniLM-L6-v2 could not be loaded: no route"):
        LocalEncoder(tmp_path)
