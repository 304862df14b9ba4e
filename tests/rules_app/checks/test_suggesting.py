import pytest

from rules_app.checks.suggestions import suggest

HASHTAGS = ("forbid_regex", r"#\w+")


def suggested(*texts):
    check = suggest(*texts)
    return check and (check.kind, check.value)


@pytest.mark.parametrize(
    ("note", "check"),
    [
        ("280 characters", ("max_chars", 280)),
        ("Keep posts under 1,200 chars.", ("max_chars", 1200)),
        ("The limit is 280 characters.", ("max_chars", 280)),
        ("It was 400 characters. Never go over 280 characters.", ("max_chars", 280)),
        ("No more than 50 words", ("max_words", 50)),
        ("Write at least 50 words.", ("min_words", 50)),
        ("No fewer than 3 bullets", ("min_items", 3)),
        ("Use exactly 3 sections.", ("sections", 3)),
        ("Never use hashtags.", HASHTAGS),
        ("Too salesy. Don’t add any hashtags, and be brief.", HASHTAGS),
        ("Leave the hashtags out", HASHTAGS),
        ('Always end with "- Team Acme".', ("ends_with", "- Team Acme")),
        ('Don\'t forget to sign off with "Thanks, Acme."', ("ends_with", "Thanks, Acme.")),
        ("Start with “Hello”", ("starts_with", "Hello")),
        ('Never say "no problem".', ("forbid_words", ["no problem"])),
    ],
)
def test_a_plain_note_suggests_its_check(note, check):
    assert suggested(note) == check


@pytest.mark.parametrize(
    "note",
    [
        "don't forget the hashtags",
        "Don't remove the hashtags.",
        "Never leave out the hashtags.",
        "Never post without hashtags.",
        "Leave the hashtags in.",
        "Not enough hashtags",
        "No more than two hashtags.",
        "There are no hashtags, add some.",
        "You didn't include the link.",
        "Drop a link to the docs.",
        'Don\'t forget to say "thanks".',
        "Write more than 100 words.",
        "This was 400 characters.",
        "Be friendlier.",
    ],
)
def test_a_note_that_bans_nothing_suggests_nothing(note):
    assert suggested(note) is None


@pytest.mark.parametrize(
    ("note", "original", "corrected", "check"),
    [
        ("", "It is here. #new #launch", "It is here.", HASHTAGS),
        ("Hashtags look cheap.", "It is here. #new", "It has arrived.", HASHTAGS),
        ("", "It is here.", "It is here.\n\n- Team Acme", ("ends_with", "- Team Acme")),
        ("", "It is here.", "Hi all,\n\nIt is here.", ("starts_with", "Hi all,")),
        ("Mention the price.", "It is here!", "It costs 5 euros.", None),
        ("No hashtags.", "It is here. #new #launch", "It is here. #new", None),
    ],
)
def test_an_edit_suggests_only_a_check_that_it_bears_out(note, original, corrected, check):
    assert suggested(note, original, corrected) == check
