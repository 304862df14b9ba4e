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


@pytest.mark.parametrize(
    ("a", "b"),
    pairs("""
        Ask for the order id before looking up the user. | Look up the user before asking for the order id.
        Ask for the order id {before / after} looking up the user.
        {Before / After} booking, ask for the passport.
        Before merging, run the tests. | Merge first, then run the tests.
        Don't merge until you have run the tests. | Merge before running the tests.
        It should have asked for the id before searching. | Search before asking for the id.
        It searched before asking for the id. | Search before asking for the id.
        The reply was too {long / short}.
        The answer is far too wordy. | The reply was too brief.
        Too {formal / casual}.
        It escalated too {early / late}.
        Too short. | Keep it short.
        The reply was too long. | Make the reply longer.
        The reply was {too detailed / not detailed enough}.
        It asked too {many / few} questions.
        It apologised too much. | It didn't apologise.
        The agent apologised too often. | It didn't apologise enough.
        It apologised too much. | It never apologised.
        It apologised too much. | It should have apologised.
        {Too much / Not enough} detail.
        Too many emojis. | Use emojis.
        Try to solve it yourself instead of escalating. | Escalate to a human.
        Solve it yourself rather than escalate. | Escalate to a human.
    """),
)
def test_notes_that_want_another_order_degree_or_deed_oppose(a, b):
    assert opposes(a, b)
    assert opposes(b, a)


@pytest.mark.parametrize(
    ("a", "b"),
    pairs("""
        Ask for the id before searching. | Search after asking for the id.
        Ask for the id before searching. | Never search before asking for the id.
        Ask for the id before searching. | Don't search until you have asked for the id.
        Ask for the id before searching. | Before searching, ask for the id.
        Ask for the id before searching. | It searched before asking for the id.
        Ask for the id before searching. | Searched before asking for the id.
        Ask for the id before searching. | The agent searches before asking for the id.
        Ask for the id before searching. | It asked for the id only after searching.
        Ask for the id before searching. | It didn't ask for the id before searching.
        Ask for the id before searching. | It needed to ask for the id before searching.
        Test the code before you edit the code. | Edit the code after you test the code.
        Confirm before booking. | Send a confirmation after booking.
        Run the tests before and after merging. | Run the tests after merging.
        Too long. | Keep it short.
        Too long. | Not short enough.
        Too long. | Don't make it too long.
        Too formal. | Be less formal.
        Too long. | Keep long replies to a minimum.
        The subject was too long. | The body was too short.
        Too long for a tweet. | Too short for a blog post.
        Too many emojis. | No emojis.
        Too many hashtags. | Use two hashtags.
        It apologised too much. | Apologise once.
        It apologised too little. | It didn't apologise.
        It asked too many questions. | It didn't ask for confirmation.
        Try to solve it yourself instead of escalating. | Don't escalate.
        Try to solve it yourself instead of escalating. | It escalated too early.
        Ask instead of guessing. | Ask the user.
        Ask instead of guessing. | Guessed the id.
        Too many emojis. | Used emojis.
    """),
)
def test_notes_that_want_one_order_or_degree_in_other_words_do_not_oppose(a, b):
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
