import pytest

from rules_app.language.drafts import representative
from rules_app.language.imperatives import as_imperative


def test_an_instruction_is_preferred_to_a_complaint():
    notes = ["The watermark was missing.", "You forgot the watermark.", "Add a watermark to photos."]
    assert representative(notes) == "Add a watermark to photos."


def test_the_most_typical_instruction_wins_in_any_order():
    notes = ["Crop tightly.", "Watermark every photo.", "Add the watermark.", "Watermark each photo we sell."]
    assert representative(notes) == representative(reversed(notes)) == "Watermark every photo."


def test_nothing_represents_no_texts():
    assert representative([]) == representative([" "]) == ""


@pytest.mark.parametrize(
    ("lesson", "instruction"),
    [
        ("Next time I will try to quote my paths.", "Quote your paths."),
        ("I will not guess ids.", "Do not guess ids."),
        ("I should have opened the file, then taken a copy.", "Open the file, then take a copy."),
        ("I should have verified and saved it.", "Verify and save it."),
        ("I shouldn't have dropped the table.", "Do not drop the table."),
        ("I should have asked if I was unsure.", "Ask if you are unsure."),
        ("I should have a plan.", "I should have a plan."),
        ("I should have swum.", "I should have swum."),
    ],
)
def test_a_resolution_becomes_an_instruction(lesson, instruction):
    assert as_imperative(lesson) == instruction
