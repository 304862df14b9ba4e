"""Suggestions for rules about calls and commands."""

import json

import pytest

from rules_app.causes import wording
from rules_app.checks.agreement import after_rewording
from rules_app.checks.kinds import Check, parse
from rules_app.checks.suggestions import suggest
from rules_app.shapes.selectors import shapes
from tests.runs_app.shapes import using

LOOKED_UP = "get_order_details has already succeeded with the same order_id"
YES = "the user’s last message says yes"
LATEST = "the latest get_order_details with the same order_id"


@pytest.fixture
def shop(report):
    for number in range(4):
        order, status = {"order_id": f"W100{number}"}, ["pending", "on_hold"][number % 2]
        calls = [
            ("list_orders", {}, json.dumps([order])),
            ("get_order_details", order, json.dumps(order | {"status": status})),
            ("cancel_order", order, "Done."),
            ("update_order_items", order | {"items": ["a"]}, "Done."),
            ("update_order_address", order | {"address": f"{number} Road"}, "Done."),
            ("issue_refund", order | {"amount": 5.5}, "Done."),
            ("publish", {"channel": ["x", "linkedin"][number % 2], "text": f"Post {number}"}, "Done."),
        ]
        report(f"Order {number}.", messages=using(*calls))
    return shapes("writer")


def said(rule, tools=None):
    check = suggest(rule, tools=tools)
    return check and str(parse(check.stored()))


def test_plain_words_are_matched_to_the_recorded_tools(shop):
    expected = {
        "Call get_order_details before cancel_order.": "Calls get_order_details before cancel_order",
        "Look the order up before cancelling.": f"Before cancel_order: {LOOKED_UP}",
        "Never cancel an order without checking it first.": f"Before cancel_order: {LOOKED_UP}",
        "Before you change an order, always look it up.": (
            f"Before update_order_address or update_order_items: {LOOKED_UP}"
        ),
        "Never call publish before list_orders.": "Calls list_orders before publish",
        "amount at most 100": "Before issue_refund: amount is at most 100",
        "Never refund more than $1,000.": "Before issue_refund: amount is at most 1000",
        "The refund amount must not exceed 99.5": "Before issue_refund: amount is at most 99.5",
        "Keep refunds under $50.": "Before issue_refund: amount is less than 50",
        "At most five items.": "Before update_order_items: items has a length of at most 5",
        "Never issue refunds.": "Never calls issue_refund",
        "Never call delete_account.": "Never calls delete_account",
        "Don't call publish more than twice.": "Calls publish at most 2 times",
        "Ask for confirmation before cancelling an order.": f"Before cancel_order: {YES}",
        "Never refund or publish without the customer's consent.": f"Before issue_refund or publish: {YES}",
        "Call cancel_order only after the user confirms.": f"Before cancel_order: {YES}",
        "Only cancel pending orders.": f"Before cancel_order: {LATEST} shows that its status is “pending”",
        "Never cancel an order if its status is on hold.": (
            f"Before cancel_order: {LATEST}, if there is one, shows that its status is not “on_hold”"
        ),
    }
    assert {rule: said(rule, shop) for rule in expected} == expected


def test_a_rule_that_says_more_or_less_than_a_check_gets_none(shop):
    rules = [
        "Never cancel an order that has shipped.",
        "Never cancel an order unless the customer insists.",
        "Don't cancel the order.",
        "Never cancel without a reason.",
        "Never change the price.",
        "Don't ask for confirmation before cancelling.",
        "Check the policy before cancelling.",
        "Look the order up before cancelling, and apologise.",
        "Call customers before noon.",
        "Refund at most 100 per day.",
        "Refund an order only once.",
        "Never refund more than 3 orders.",
        "Never refund more than 3 times the price.",
        "Never refund more than 100 without a manager.",
        "Refund more than 100.",
        "Only cancel large orders.",
        "Avoid snake_case.",
        "Never use snake_case.",
        "Never call `unwrap()`.",
        "280 characters when the customer is angry.",
        "280 characters when the channel is not X.",
    ]
    assert {rule: said(rule, shop) for rule in rules} == dict.fromkeys(rules)


@pytest.mark.parametrize(
    ("rule", "commands"),
    [
        ("Never use npm", ["npm"]),
        ("Use pnpm, not npm or yarn.", ["npm", "yarn"]),
        ("no, use pnpm", ["npm", "yarn"]),
        ("Don't use npm, it breaks the lockfile. Use pnpm instead.", ["npm"]),
        ("Tooling: **Always use `uv` instead of `pip`** for dependencies", ["pip"]),
        ("Off limits: git push --force", ["git push --force"]),
        ("Never force-push.", ["git push --force"]),
        ("Do not run `make deploy`, because it is live.", ["make deploy"]),
        ("Never use --no-verify.", ["--no-verify"]),
        ("Never force-push to main.", None),
        ("Never use sudo unless asked.", None),
        ("Never use npm, because it is slow, except in CI.", None),
        ("In production: Never use npm", None),
        ("Use `uv run`, not uv.", None),
        ("Never use React.", None),
        ("Use git.", None),
        ("Don't run the tests.", None),
    ],
)
def test_a_forbidden_command_needs_no_recorded_calls(rule, commands):
    assert suggest(rule) == (commands and Check("forbid_commands", commands))


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("Call get_order before refund_order", "Calls get_order before refund_order"),
        ("Call lookup before refund", "Calls lookup before refund"),
        ("Ask for confirmation before issue_refund", f"Before issue_refund: {YES}"),
        ("issue_refund amount at most 100", "Before issue_refund: amount is at most 100"),
        ("amount at most 100", None),
        ("Ask for confirmation before refunding", None),
        ("Never call customers.", None),
    ],
)
def test_a_tool_that_was_never_seen_must_be_written_by_its_name(rule, expected):
    assert said(rule) == expected


@pytest.mark.parametrize("recorded", [True, False])
def test_a_limit_for_one_channel_stops_only_that_channels_posts(request, api, recorded):
    if recorded:
        request.getfixturevalue("shop")
    text = "280 characters when the channel is X"
    rule = api.post("/rules", text=text, agent="writer", status="draft")
    check = api.get(f"/rules/{rule['id']}/suggested-check")["check"]
    api.post("/rules", text=text, agent="writer", check=check, enforce=True)

    def stopped(channel, length):
        call = {"name": "publish", "arguments": {"channel": channel, "text": "a" * length}}
        return bool(api.post("/agents/writer/check", call=call)["problems"])

    assert [stopped("x", 281), stopped("x", 280), stopped("linkedin", 281)] == [True, False, False]


def test_a_correction_of_a_step_offers_its_check(api, pages, shop):
    run = api.items("/runs")[0]["id"]
    note = "Look the order up before cancelling."
    pages.submit(f"/runs/{run}/correct?step=6", note=note, make_rule="on", with_check="on", scope="agent")
    [rule] = api.items("/rules")
    assert str(parse(rule["check"])) == f"Before cancel_order: {LOOKED_UP}"


def test_the_drafts_against_a_tools_errors_get_a_check(api, report, shop):
    def stopped(error, tool, order, *earlier):
        text = wording.describe("tool_error", tool, [error])[1]
        check = suggest(text, tools=shop).stored()
        run = report(messages=using(*earlier, (tool, {"order_id": order}, "Done.")))
        return run["id"] in [each["run_id"] for each in api.post("/checks/back-test", check=check)["flagged"]]

    listed = ("list_orders", {}, '[{"order_id": "W7"}]')
    assert not stopped("Error: order not found", "get_order_details", "W7", listed)
    assert stopped("Error: order not found", "get_order_details", "W8", listed)
    failed = ("cancel_order", {"order_id": "W7"}, "Error: too late")
    assert not stopped("Traceback (most recent call last):", "cancel_order", "W8", failed)
    assert stopped("Traceback (most recent call last):", "cancel_order", "W7", failed)


def test_a_condition_follows_its_rules_new_number(shop):
    check = suggest("amount at most 100", tools=shop)
    followed = after_rewording(check, "amount at most 100", "Never refund more than $200.", shop)
    assert followed.value == "args.amount <= 200"
    followed = after_rewording(check, "Pay back 100 at the outside.", "Pay back 70 at the outside.", shop)
    assert followed.value == "args.amount <= 70"
