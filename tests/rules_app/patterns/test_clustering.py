"""Properties of the grouping's pure parts."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rules_app.language.encoders import NgramEncoder, ProviderEncoder
from rules_app.language.notes import gist
from rules_app.patterns.grouping import sides, similarity
from rules_app.patterns.grouping.clustering import Anchor, cluster

FOR = ["No watermarks.", "Stop adding watermarks.", "Too many watermarks."]
AGAINST = "Always add a watermark."


def random_scores(seed, size):
    half = np.random.default_rng(seed).uniform(-0.1, 0.25, (size, size))
    return (half + half.T).astype(np.float32)


@settings(max_examples=50)
@given(st.integers(0, 10**6), st.permutations(range(12)))
def test_the_order_of_the_notes_changes_nothing(seed, order):
    scores = random_scores(seed, 12)
    first, second = (
        sorted(sorted(each.rows) for each in cluster(scores, rows)) for rows in (range(12), order)
    )
    assert first == second
    assert sorted(row for rows in first for row in rows) == list(range(12))


@settings(max_examples=50)
@given(st.integers(0, 10**6))
def test_anchors_stay_apart_and_a_touched_one_takes_no_old_note(seed):
    anchors = [Anchor(1, [0, 1], touched=True), Anchor(2, [2, 3])]
    touched, other, *_ = cluster(random_scores(seed, 12), range(4, 12), anchors, old={4, 5, 6, 7})
    assert [touched.anchor, other.anchor] == anchors
    assert not {4, 5, 6, 7} & set(touched.rows)


@settings(max_examples=60)
@given(st.lists(st.text(max_size=30) | st.sampled_from(["\0\ud800", "", *FOR]), min_size=1, max_size=8))
def test_any_texts_get_finite_scores_that_are_the_same_both_ways(texts):
    scores = similarity.scores(
        similarity.read([gist(text) for text in texts], NgramEncoder()), NgramEncoder(), [0]
    )
    assert np.isfinite(scores).all()
    assert np.allclose(scores, scores.T, atol=1e-5)


def test_notes_that_two_encoders_read_are_compared_by_wording():
    encoder = ProviderEncoder("english-only", lambda texts: NgramEncoder().encode(texts)[:, :99].tolist())
    readings = similarity.read([gist("No watermarks."), gist("不要 watermarks。不要不要")], encoder)
    assert readings[0].encoder != readings[1].encoder
    assert similarity.scores(readings, encoder, [0])[0, 1] > similarity.SAME_LESSON


def test_the_older_side_keeps_a_tied_group():
    assert sides.dissenters([AGAINST, FOR[0]]) == sides.dissenters([FOR[0], AGAINST]) == [False, True]
    assert sides.dissenters(FOR) == [False] * 3
    assert sides.dissenters([]) == []


def test_a_note_that_shows_no_side_turns_with_those_that_it_moves_with():
    assert sides.carried_over([False, False, True], [True, None, None]) == [True, True, False]
    assert sides.carried_over([False, True], [None, None]) == [False, True]
    assert sides.carried_over([True], [None]) == [False]
