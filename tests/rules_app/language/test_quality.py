import os
from pathlib import Path

import pytest

from rules_app.language.encoders import EncoderUnavailable, LocalEncoder, NgramEncoder
from tests.rules_app.language import scoring


@pytest.fixture(scope="module")
def model():
    try:
        return LocalEncoder(scoring.MODEL_CACHE)
    except EncoderUnavailable as error:
        pytest.skip(str(error))


@pytest.fixture
def samples():
    return Path(os.environ.get("THRICE_SAMPLES") or pytest.skip("THRICE_SAMPLES is not set"))


def test_sample_corrections_are_grouped(model, samples):
    score = scoring.score_grouping(scoring.rows(samples / "corrections.jsonl"), model, orders=20)
    assert score.precision >= 0.85
    assert score.recall >= 0.70
    assert score.orders_mixing_sides == 0


def test_ngrams_favour_precision(samples):
    score = scoring.score_grouping(scoring.rows(samples / "corrections.jsonl"), NgramEncoder(), orders=20)
    assert score.precision >= 0.85
    assert score.recall >= 0.35
    assert score.orders_mixing_sides == 0


def test_corrections_from_other_domains_are_grouped(model):
    score = scoring.score_grouping(
        scoring.rows(scoring.DATA / "corrections-held-out.jsonl"), model, orders=20
    )
    assert score.precision >= 0.8
    assert score.recall >= 0.65


@pytest.mark.parametrize("by_trial", [False, True])
def test_the_desklamp_lesson_is_one_group(model, samples, by_trial):
    found, others = scoring.desklamp_tasks(samples, model, by_trial=by_trial)
    assert found >= 6
    assert others <= 2


def test_sample_rule_pairs_raise_no_false_alarm(samples):
    found, false_alarms, _ = scoring.score_conflicts(scoring.rows(samples / "rule-pairs.jsonl"))
    assert found >= 9
    assert false_alarms == 0


def test_a_vector_does_not_depend_on_its_batch(model):
    assert model.encode(["No slang.", "A much longer note about invoices."])[0] == pytest.approx(
        model.encode(["No slang."])[0], abs=1e-5
    )
