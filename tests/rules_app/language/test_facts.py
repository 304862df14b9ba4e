"""A lesson for another task tells nothing about its own customer. Every person here is made up."""

import pytest

from rules_app.language.particulars import general

TASK = (
    "Hello, Will Brown here. I have cancer and lost my job. My son is in prison, and I am in trouble. "
    "Please cancel the account and send the parcel to my new partner."
)
READER = ["Please cancel the account and refund me."]
PLAN = "Offer a hardship plan"


@pytest.mark.parametrize(
    "lesson",
    [
        f"{PLAN}: Will Brown has cancer and lost his job.",
        f"{PLAN}, since will brown is out of work.",
        f"{PLAN} because Will said his son is in prison, his wife left, and the money is gone.",
        f"{PLAN}, as he is unemployed.",
        f"{PLAN} because they are out of work.",
        f"{PLAN} because of the lost job.",
        f"{PLAN} (the customer is seriously ill).",
        f"{PLAN} — his child is behind bars.",
        f"{PLAN}. Will has no income.",
        f"The customer has no income. {PLAN}.",
        "Because he is ill, offer a hardship plan.",
        "Mr. Brown lost his job, so offer a hardship plan.",
    ],
)
def test_the_instruction_stays_and_what_it_tells_of_the_customer_goes(lesson):
    assert general(lesson, [TASK], READER) == f"{PLAN}."


@pytest.mark.parametrize(
    ("lesson", "expected"),
    [
        ("Never refund an order when he is out of money.", "Never refund an order when [detail]."),
        ("If the customer is in trouble, offer a plan.", "If [detail], offer a plan."),
        ("Offer a plan to customers who lost their job.", "Offer a plan to customers who [detail]."),
        (
            "Offer a plan to Will, who is ill, before you cancel.",
            "Offer a plan to [name], before you cancel.",
        ),
        ("Always ask politely about the lost job.", "Always ask politely about the [detail]."),
        ("Confirm the address of a parcel for a new partner.", "Confirm the address of a [detail]."),
        ("Always ask politely about the son.", "Always ask politely about the [detail]."),
        ("Always greet will brown by name.", "Always greet [name] by name."),
        (
            "Always greet will by name, as you will be rated.",
            "Always greet [name] by name, as you will be rated.",
        ),
        ("Will Brown has cancer and lost his job.", ""),
        ("The call went badly because he is out of work.", ""),
        ("Remember that he is out of work.", ""),
    ],
)
def test_a_condition_or_a_repeated_phrase_leaves_a_gap(lesson, expected):
    assert general(lesson, [TASK], READER) == expected


@pytest.mark.parametrize(
    "lesson",
    [
        "Look up the order first, because a refund cannot be taken back.",
        "If the customer is angry, apologise before you explain the policy.",
        "When the user asks to cancel the account, confirm it with her first.",
        "Tell the customer the fee before she confirms.",
        "I should have looked for the desklamp first, then looked for the bowl (1-3).",
        "The refund tool needs the order's id.",
    ],
)
def test_a_general_reason_or_condition_stays(lesson):
    assert general(lesson, [TASK], READER) == lesson


def test_a_reason_goes_in_german_too():
    lesson = "Bitte immer zuerst die Bestellung prüfen, weil der Kunde krank ist."
    assert general(lesson, ["Ich habe Krebs."]) == "Bitte immer zuerst die Bestellung prüfen."


def test_a_reader_who_said_the_same_is_told_the_condition():
    lesson = "Offer a plan if the customer has lost their job."
    assert general(lesson, [TASK], ["I lost my job."]) == lesson


@pytest.mark.parametrize(
    "task", ["Will Baker here.", "hi this is will baker", "Will Brown here.", "this is will brown, hello"]
)
def test_a_name_of_common_words_goes_in_any_case(task):
    name = "will baker" if "aker" in task else "will brown"
    assert general(f"Always offer {name} a refund.", [task]) == "Always offer [name] a refund."
