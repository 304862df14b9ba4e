"""Whether a note counts against another. The pairs are model-labelled."""

from itertools import combinations

import pytest

from rules_app.language.conflicts import opposes
from tests.rules_app.language import scoring
from tests.rules_app.language.pair_tables import pairs


@pytest.mark.parametrize(
    ("a", "b"),
    pairs("""
        Use {npm / pnpm}
        Reply in {German / French}
        {under 50 / under 80} words
        Keep it under {50 / 80} words.
        The default currency is {EUR / USD}.
        The refund limit is {50 / 80} euros.
        The return window is {14 / 30} days.
        The base branch is {main / develop}.
        The weekly report goes out on {Monday / Thursday}.
        Use `git branch {-d / -D}`.
        {Ask / Don't ask} for confirmation before booking.
    """),
)
def test_notes_that_ask_for_different_values_oppose(a, b):
    assert opposes(a, b)
    assert opposes(b, a)


@pytest.mark.parametrize(
    ("a", "b"),
    pairs("""
        It read {9 / 35}% of the page
        The agent read only {9 / 35}% of the page
        Agent viewed {9 / 35}% of the page
        Scrolled {2 / 5} times and gave up.
        The summary is {300 / 450} words long.
        The reply is in {German / French}.
        You replied in {German / French}.
        Sent the invoice to {Alice / Bob}.
        Answer in German. | Reply in German, please.
    """),
)
def test_paraphrases_and_two_accounts_of_one_mistake_do_not_oppose(a, b):
    assert not opposes(a, b)
    assert not opposes(b, a)


def opposing_notes_of_one_lesson(path):
    notes = scoring.rows(path)
    same = [(a["note"], b["note"]) for a, b in combinations(notes, 2) if a["lesson"] == b["lesson"]]
    assert same
    return [pair for pair in same if opposes(*pair)]


@pytest.mark.parametrize("name", ["corrections-tuning", "reports-airline", "reports-operations"])
def test_notes_of_one_lesson_never_oppose(name):
    assert opposing_notes_of_one_lesson(scoring.DATA / f"{name}.jsonl") == []


@pytest.mark.parametrize("name", ["review-notes", "corrections"])
def test_sample_notes_of_one_lesson_never_oppose(samples, name):
    assert opposing_notes_of_one_lesson(samples / f"{name}.jsonl") == []
