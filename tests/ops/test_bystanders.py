"""Forgetting one person, or erasing one run, leaves other people's words and the set-up alone."""

import json

import pytest

from runs_app.models import Step
from tests.ops.test_forget import NAME, forget, search


def looked_up(*records):
    call = {"id": "a", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": "a", "content": json.dumps(records)}
    return [{"role": "assistant", "content": None, "tool_calls": [call]}, result]


@pytest.mark.parametrize(
    ("terms", "before", "after"),
    [
        (
            ["Martin"],
            "Martin flies to Martinique with Dr Martinez.",
            "[erased] flies to Martinique with Dr Martinez.",
        ),
        (["Mia Li"], "It is Mia Li. Mia wants tea.", "It is [erased]. [erased] wants tea."),
        (["Lena Ortiz", "Paul Marsh"], "Lena Ortiz thanks Mr Marsh.", "[erased] thanks Mr Marsh."),
        (
            ["Ivan Smith"],
            "Book Ivan Smith and Kevin Smith. Thanks, Ivan.",
            "Book [erased] and Kevin Smith. Thanks, [erased].",
        ),
        (
            ["Will Ortiz"],
            "I am Will Ortiz. Will it ship? Bye, Will.",
            "I am [erased]. Will it ship? Bye, [erased].",
        ),
        (
            ["Mia Li"],
            "Li, Mia flies to MIA. Greet Ms Li.",
            "[erased], [erased] flies to MIA. Greet Ms [erased].",
        ),
    ],
)
def test_only_the_persons_own_name_starts_ticked(api, report, terms, before, after):
    run = report(before)
    forget(api, *terms)
    assert api.get(f"/runs/{run['id']}")["task"] == after


def test_a_name_in_two_fields_is_certain_only_within_one_record(api, report):
    hers, others = (
        report(
            "Book it.",
            messages=looked_up(*({"first_name": first, "last_name": last} for first, last in people)),
        )
        for people in ([("Mia", "Li")], [("Mia", "Kim"), ("Raj", "Li")])
    )
    assert list(search(api, "Mia Li")) == [f"run-{hers['id']}", f"run-{others['id']}-possible"]
    forget(api, "Mia Li")
    assert [json.loads(step.text) for step in Step.objects.filter(kind="tool").order_by("run")] == [
        [{"first_name": "[erased]", "last_name": "[erased]"}],
        [{"first_name": "Mia", "last_name": "Kim"}, {"first_name": "Raj", "last_name": "Li"}],
    ]


def test_a_customer_who_is_named_like_the_set_up_leaves_it_working(api, report):
    api.post("/providers", name="main", kind="openai", base_url="http://127.0.0.1:9/claude", model="claude-4")
    api.post("/tokens", name="coder", role="agent", agent="claude-code")
    api.post("/rules", text="Be brief.", agent="claude-code")
    report("Fix it.", agent="claude-code")
    his = report("Greet Claude.", agent="claude-code")
    assert forget(api, "Claude")["removed"] == [f"run-{his['id']}"]
    run = api.get(f"/runs/{his['id']}")
    assert (run["task"], run["agent"]) == ("Greet [erased].", "claude-code")


def test_part_of_another_users_id_is_only_possible(api, report):
    hers, other = report(user="maria"), report(user="maria.lopez@example.com")
    assert list(search(api, "maria")) == [f"run-{hers['id']}", f"run-{other['id']}-possible"]


def test_a_decided_pattern_takes_no_other_customers_name(api, report, group):
    lesson = "Always look up the order before you promise a refund to {}."
    first, *_ = (
        report(f"I am {name}.", score=0, reflections=[lesson.format(name)])
        for name in (NAME, "Pavel Quimby", "Tendai Okonkwo")
    )
    [pattern] = group()
    api.post(f"/inbox/items/pattern-{pattern['id']}/decide", action="reject")
    api.post(f"/runs/{first['id']}/erase")
    assert api.get(f"/patterns/{pattern['id']}")["text"] == lesson.format("the customer")


def test_the_search_after_an_erasure_takes_the_customers_details_and_no_flight(api, report):
    record = {"first_name": "Odile", "last_name": "Li", "address1": "256 Pine Lane", "dob": "1990-04-05"}
    hers = report("Move HAT097 in booking ZFA04Y.", messages=looked_up(record))
    again = report("Cancel ZFA04Y.", messages=looked_up(record))
    report("Is HAT097 late?")
    left = api.post(f"/runs/{hers['id']}/erase")["left"]
    assert set(left["terms"]) == {"Odile Li", "256 Pine Lane", "1990-04-05", "ZFA04Y"}
    assert [place["id"] for place in left["places"]] == [f"run-{again['id']}"]
