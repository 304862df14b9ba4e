import pytest

from rules_app.language.encoders import EncoderUnavailable, LocalEncoder
from tests.rules_app.language import scoring


@pytest.fixture(scope="module")
def model():
    try:
        return LocalEncoder(scoring.MODEL_CACHE)
    except EncoderUnavailable as error:
        pytest.skip(str(error))


def test_sample_rule_pairs_raise_no_false_alarm(samples):
    found, false_alarms, _ = scoring.score_conflicts(scoring.rows(samples / "rule-pairs.jsonl"))
    assert found >= 9
    assert false_alarms == 0


def test_a_vector_does_not_depend_on_its_batch(model):
    assert model.encode(["No slang.", "A much longer note about invoices."])[0] == pytest.approx(
        model.encode(["No slang."])[0], abs=1e-5
    )
