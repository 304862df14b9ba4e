"""No draft quotes a task's particulars, whatever it was drafted from."""

import json

import pytest
from django.utils.html import escape

from rules_app.language.rewording import describe_edit, singles_somebody_out
from rules_app.models import Pattern, Rule
from rules_app.patterns.analysis import proposals
from rules_app.patterns.curator import Curator
from rules_app.rules.selectors import suggested_check
from tests.rules_app.patterns.review_model import ReviewModel
from tests.support.clients import Api
from thrice.core import workspace

CUSTOMERS = [
    ("Maria Gonzalez", "4471902235"),
    ("Tendai Okonkwo", "8812003471"),
    ("Sjoerd Bakker", "5520981134"),
]
TASK = "I am Maria Gonzalez, of 14 Elm Street. Where is order 4471902235? I paid $250 for insulin in Houston."


@pytest.fixture
def serve(report):
    def serve(name, order, **fields):
        return report(f"I am {name}. Where is order {order}?", output=f"On its way. {name} {order}", **fields)

    return serve


@pytest.fixture
def approve(api):
    """Approves a pattern as it is drafted, and returns the rule's text."""

    def approve(pattern):
        api.post(f"/patterns/{pattern['id']}/approve")
        [rule] = api.items("/rules")
        return rule["text"]

    return approve


def test_deleting_names_from_outputs_drafts_a_general_rule(api, serve, group, approve):
    for customer in CUSTOMERS:
        api.post(f"/runs/{serve(*customer)['id']}/corrections", corrected_output="On its way.")
    [pattern] = group()
    assert pattern["draft"] == approve(pattern) == "Leave out the customer’s name and order number."


@pytest.mark.parametrize(
    ("original", "corrected", "said"),
    [
        ("Hi, order 4471902235 is late.", "Hi, your order is late.", "Leave out the order number."),
        ("Sent to 14 Elm Street.", "Sent.", "Leave out the customer’s address."),
        ("It is late.", "Dear Maria, It is late.", "Include the customer’s name."),
        ("Done. Maria was charged.", "Done.", "Leave out “[name] was charged.”."),
        (
            "Paid (Visa ending in 7447) today and refunded (Visa ending in 7447) later.",
            "Paid today and refunded later.",
            "Leave out “(Visa ending in [last digits])”.",
        ),
        ("Done. #ai", "Done. Regards, Tom", "Write “Regards, Tom” instead of “#ai”."),
    ],
)
def test_an_edit_is_described_without_its_tasks_particulars(original, corrected, said):
    assert describe_edit(original, corrected, [TASK]) == said


@pytest.mark.parametrize(("wrong", "right"), [("$45", "$40"), ("Marta", "Maria"), ("May 3", "May 4")])
def test_a_corrected_value_drafts_nothing(api, report, group, wrong, right):
    run = report(TASK, output=f"It is for {wrong}.")
    api.post(f"/runs/{run['id']}/corrections", corrected_output=f"It is for {right}.")
    assert [pattern["draft"] for pattern in group()] == [""]


@pytest.mark.parametrize("author", ["reviewer", "agent", "reflection"])
def test_a_lesson_about_one_customer_is_drafted_for_any(serve, group, approve, author):
    for name, order in CUSTOMERS:
        lesson = f"Never promise {name} a new delivery date before you have confirmed the delivery address."
        if author == "reflection":
            serve(name, order, score=0, reflections=[lesson])
        else:
            Api(author).post(f"/runs/{serve(name, order)['id']}/corrections", note=lesson)
    [pattern] = group()
    general = "Never promise the customer a new delivery date before you have confirmed the delivery address."
    assert pattern["text"] == pattern["draft"] == approve(pattern) == general


@pytest.mark.parametrize(
    ("goods", "draft"), [(["insulin", "warfarin", "lithium"], ""), (["insulin"] * 3, "insulin")]
)
def test_a_rare_word_is_drafted_only_if_several_tasks_taught_it(api, report, group, goods, draft):
    lesson = "Never promise a delivery date for {} before you have checked the stock in the warehouse."
    for number, item in enumerate(goods):
        report(f"Send me {item}, {number} boxes.", score=0, reflections=[lesson.format(item)])
    [pattern] = group()
    assert pattern["draft"] == (draft and lesson.format(draft))
    assert (api.send("POST", f"/patterns/{pattern['id']}/approve").status_code < 300) == bool(draft)


@pytest.mark.parametrize("tasks", [1, 3])
def test_no_draft_tells_of_a_customers_life(report, group, tasks):
    lesson = "Offer a hardship plan before you cancel an account and refund the balance"
    lives = [
        ("Will Baker here. I have cancer and lost my job.", ": Will Baker has cancer and lost his job"),
        ("My son is in prison. Thanks, Rose", ", because Rose said her son is in prison"),
        ("I lost my home.", ", since the customer lost their home"),
    ]
    for task, fact in lives[:tasks]:
        report(f"Please cancel the account and refund me. {task}", score=0, reflections=[f"{lesson}{fact}."])
    assert {(pattern["text"], pattern["draft"]) for pattern in group()} == {(f"{lesson}.", f"{lesson}.")}


@pytest.mark.parametrize("goods", [["insulin"], ["insulin", "warfarin"], ["warfarin", "insulin"]])
def test_a_rare_word_of_one_task_is_in_no_draft(report, group, goods):
    for item in goods:
        lesson = f"Never promise a pharmacy delivery for {item} before you have checked the warehouse."
        report(f"Send me {item}.", score=0, reflections=[lesson])
    [pattern] = group()
    assert (pattern["draft"], "delivery for [detail] before" in pattern["text"]) == ("", True)


def test_a_tool_error_is_drafted_without_the_name_in_it(report, group):
    call = {"id": "1", "function": {"name": "refund", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "my name is tendai"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Error: the balance of tendai is not enough"},
    ]
    report("my name is tendai", messages=messages, score=0)
    [pattern] = group()
    assert pattern["draft"].endswith("“the balance of [name] is not enough”.")


def test_the_review_models_rule_is_general_too(api, review_model, model, group, no_backoff, serve):
    review = ReviewModel(api, model, group)
    review.rule = "Ask Maria for a photo of the damage."
    api.post(f"/runs/{serve(*CUSTOMERS[0])['id']}/corrections", note="It did not ask Maria for a photo.")
    [pattern] = review.settle()
    assert pattern["draft"] == "Ask the customer for a photo of the damage."


@pytest.mark.parametrize("by_model", [False, True])
@pytest.mark.parametrize("worker_has_run", [False, True])
def test_a_stored_draft_is_made_general(api, serve, group, approve, by_model, worker_has_run):
    for name, order in CUSTOMERS:
        api.post(
            f"/runs/{serve(name, order)['id']}/corrections",
            note=f"Never end a reply with {name} and a number.",
        )
    [pattern] = group()
    Pattern.objects.update(text="Leave out “Maria Gonzalez”.", drafted_by_model=by_model)
    if worker_has_run:
        workspace.put("drafts_worded_with", "")
        Curator().catch_up()
        assert "Maria" not in json.dumps(api.items("/patterns"))
    assert "the customer" in approve(pattern)


@pytest.mark.parametrize(
    ("note", "draft"),
    [
        ("Never tell Maria Gonzalez her balance.", "Never tell the customer her balance."),
        ('Leave out "Maria Gonzalez".', "Leave out the customer’s name."),
        ('Start with "Dear Maria".', 'Start with "Dear [name]".'),
        ("Offer a voucher, because Maria is ill.", "Offer a voucher."),
        ("Sag Maria Gonzalez niemals den Kontostand.", ""),
        (
            "Ask Tom before you refund $250 or more in Houston.",
            "Ask Tom before you refund $250 or more in Houston.",
        ),
    ],
)
def test_a_reviewers_note_is_drafted_without_the_customer(api, pages, report, note, draft):
    path = f"/runs/{report(TASK)['id']}"
    preview = pages.submit(f"{path}/correct/preview", note=note).text
    assert f'data-draft="{escape(draft)}"' in preview
    assert "with_check" not in preview
    correction = api.post(f"{path}/corrections", note=note)
    assert api.get(f"/corrections/{correction['id']}/draft")["text"] == draft
    api.send("POST", f"/corrections/{correction['id']}/rule", {})
    assert [rule["text"] for rule in api.items("/rules")] == ([draft] if draft else [])


@pytest.mark.parametrize(
    ("note", "drafted"),
    [
        ("Never refund Maria Gonzalez's $2580 without asking.", False),
        ("Never refund the $250 without asking.", False),
        ("Never send a $75 voucher without asking.", False),
        ("Never promise delivery on May 3.", False),
        ("Never refund more than $2580 without asking.", True),
        ("Refund at most $250.", True),
        ("Never promise delivery before May 3.", True),
        ("Always offer a $10 voucher.", True),
        ("Always mention the $30 fee.", True),
    ],
)
def test_a_sum_or_date_of_the_run_is_drafted_only_as_a_limit(api, report, note, drafted):
    policy = {"role": "system", "content": "The fee is $30."}
    report("Hello.", messages=[policy])
    call = {"id": "1", "function": {"name": "voucher", "arguments": '{"amount": 75}'}}
    messages = [policy, {"role": "user", "content": TASK}, {"role": "assistant", "tool_calls": [call]}]
    run = report(TASK, output="You get $2,580.00 less $30 on 2026-05-03 at 10:15.", messages=messages)
    correction = api.post(f"/runs/{run['id']}/corrections", note=note)
    assert api.get(f"/corrections/{correction['id']}/draft")["text"] == (note if drafted else "")


@pytest.mark.parametrize(("box", "made"), [("auto", False), ("on", True)])
def test_removing_a_name_offers_a_rule_that_waits_for_a_tick(api, pages, report, box, made):
    rule, edit = "Leave out the customer’s name.", {"corrected_output": "It is late."}
    path = f"/runs/{report(TASK, output='It is late. Maria Gonzalez')['id']}"
    assert f'data-draft="{rule}" data-offered' in pages.submit(f"{path}/correct/preview", **edit).text
    assert 'data-draft=""' in pages.submit(f"{path}/correct/preview", corrected_output="Maria Gonzalez").text
    pages.submit(f"{path}/correct", make_rule=box, text=rule, drafted=rule, **edit)
    assert [each["text"] for each in api.items("/rules")] == [rule] * made


def test_a_rule_that_a_reviewer_typed_stays_as_typed(api, pages, report):
    rule = "Never give Maria Gonzalez a refund."
    pages.submit(f"/runs/{report(TASK)['id']}/correct", note="Fraud.", text=rule, make_rule="on")
    assert [each["text"] for each in api.items("/rules")] == [rule]


@pytest.mark.parametrize(("ending", "offered"), [("Enjoy Houston, Maria", False), ("- Team Acme", True)])
def test_a_suggested_check_quotes_no_customer(api, pages, report, ending, offered):
    path = f"/runs/{report(TASK, output='It is late.')['id']}"
    typed = {"note": "Always sign off warmly.", "corrected_output": f"It is late. {ending}"}
    assert ("with_check" in pages.submit(f"{path}/correct/preview", **typed).text) == offered
    rule = api.post(f"{path}/corrections", make_rule=True, **typed)["rule_id"]
    assert bool(suggested_check(Rule.objects.get(pk=rule))) == offered


def test_outcomes_propose_nothing_about_one_customer(api, report):
    for number, value in enumerate([*range(100, 106), *range(10, 17)]):
        tags = {"customer": "maria-gonzalez" if value >= 100 else f"c{number}"}
        api.post(f"/runs/{report(f'Task {number}')['id']}/outcomes", metric="rating", value=value, tags=tags)
    proposals.catch_up()
    assert api.items("/patterns") == []
    assert (
        Pattern(measured=True, text="Prefer the customer “maria-gonzalez”, which has done better.").draft
        == ""
    )


@pytest.mark.parametrize(
    ("tag", "is_somebody"),
    [
        ("the user “u123”", True),
        ("“zq@example.com”", True),
        ("the customer “enterprise”", False),
        ("the template “tpl_001”", False),
        ("the model “gpt-4o”", False),
    ],
)
def test_a_tag_for_a_person_is_told_from_a_tag_for_a_choice(tag, is_somebody):
    assert singles_somebody_out(f"Prefer {tag}, which has done better.") == is_somebody
