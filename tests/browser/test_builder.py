"""Conditions are built by picking, from the step that went wrong."""

import json
import re

import pytest
from django.core.management import call_command
from playwright.sync_api import expect

from tests.support import shop
from tests.support.clients import Pages


@pytest.fixture
def page(browser, site, db):
    errors = []
    with browser.new_context(base_url=site) as context:
        context.add_cookies([Pages("reviewer").cookie_for(site)])
        context.on("weberror", lambda fault: errors.append(str(fault.error)))
        yield context.new_page()
    assert errors == []


def settled(page):
    expect(page.locator("#inputs[aria-busy=true]")).to_have_count(0)


def press(page, name, within="main"):
    page.locator(within).get_by_role("button", name=name, exact=True).first.click()
    settled(page)


def choose(page, number, *choices, within="#value-builder"):
    """Each choice is the label of an input of that clause, and what to pick or type there."""
    clause = page.locator(within).get_by_role("group", name=f"Clause {number}")
    for label, value in choices:
        control = clause.get_by_label(label, exact=True)
        if control.evaluate("element => element.matches('select')"):
            control.select_option(label=value)
        else:
            control.fill(value)
        settled(page)


def tick(page, tools):
    page.locator("#tools summary").click()
    for tool in tools:
        page.get_by_role("checkbox", name=tool, exact=True).check()
    page.get_by_role("heading", level=1).click()
    settled(page)


def flags(page, failed, succeeded):
    expect(page.locator("#back-test .caught b")).to_have_text(str(failed))
    expect(page.locator("#back-test .disturbed b")).to_have_text(str(succeeded))


def test_a_reviewer_goes_from_a_call_to_an_enforced_rule_by_picking(page, api):
    run = shop.fill(api)[0]
    page.goto(f"/runs/{run}?step=10&call=1")
    expect(page.locator("[data-check-linked]")).to_be_visible()
    page.keyboard.press("a")
    press(page, "status pending")
    expect(page.locator("#verdict")).to_have_text("It flags this step.")
    flags(page, 3, 0)

    press(page, "Add a clause")
    expect(page.get_by_role("group", name="Clause 2").get_by_label("What to look at")).to_be_focused()
    choose(
        page, 2, ("What to look at", "Earlier get_order"), ("Field", "total"), ("Comparison", "is at least")
    )
    choose(page, 2, ("Compared with", "this call’s amount"))
    expect(page.locator("#value-sentence")).to_have_text(
        "It is kept if the latest get_order whose id is this call’s order_id shows that"
        " its status is not “pending” and its total is at least this call’s amount."
    )
    flags(page, 3, 1)

    page.reload()
    expect(page.get_by_role("group", name="Clause 2").get_by_label("Field")).to_have_value(
        re.compile("total")
    )
    page.get_by_label("The rule, as the agent will read it").fill(
        "Refund only what has been delivered and paid."
    )
    page.get_by_label("Stop the call, and tell the agent why").check()
    settled(page)
    flags(page, 3, 1)
    page.get_by_role("button", name="Save rule and check").click()
    expect(page.get_by_role("main")).to_contain_text("is active, and its check is enforced")
    [rule], [correction] = api.items("/rules"), api.items("/corrections?agent=shop")
    assert (rule["enforce"], rule["check"]["tools"], correction["step"]) == (True, ["refund"], 10)


def test_cel_that_is_typed_is_never_lost_and_becomes_clauses_where_it_can(page, api):
    page.goto(f"/runs/{shop.fill(api)[1]}/check?step=10&call=1")
    press(page, "amount 90")
    page.get_by_text("Edit its CEL").click()
    cel, clauses = page.locator("#id_value"), page.locator("#value-clauses")
    cel.press("End")
    cel.press_sequentially(" && args.to.starts", delay=20)
    cel.press_sequentially("With(", delay=150)
    expect(page.locator("#value-problem")).to_contain_text("a mistake at character 40")
    cel.press_sequentially("'card')")
    expect(clauses.get_by_label("Value", exact=True).nth(1)).to_have_value("card")
    expect(cel).to_have_value("args.amount < 90 && args.to.startsWith('card')")

    cel.fill(by_hand := "args.amount * 2 < 100 // half")
    expect(clauses).to_be_hidden()
    flags(page, 1, 0)
    page.get_by_label("The check").select_option("max_chars")
    expect(page.get_by_label("How many", exact=True)).to_have_value("")
    page.get_by_label("The check").select_option("condition")
    expect(cel).to_have_value(by_hand)


def test_any_check_can_apply_only_sometimes_and_fits_a_phone(page, api):
    for number, (channel, text) in enumerate(
        [("x", "Far too long."), ("blog", "Far too long."), ("x", "Hi")]
    ):
        messages = shop.conversation(("post", {"channel": channel, "text": text}, "Sent."))
        api.post(
            "/runs/report",
            agent="shop",
            task=shop.TASK,
            task_key=str(number),
            output="",
            messages=messages,
            score=0,
        )
    rule = api.post("/rules", text="Be brief on X.", agent="shop")["id"]
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"/rules/{rule}/check")
    page.get_by_label("The check").select_option("max_chars")
    page.get_by_label("How many", exact=True).fill("5")
    tick(page, ["post"])
    page.get_by_label("In this argument").fill("text")
    flags(page, 2, 0)
    page.get_by_text("Applies always").click()
    press(page, "Add a clause", "#when-builder")
    choices = ("What to look at", "This call’s argument"), ("Field", "channel"), ("Value", "x")
    choose(page, 1, *choices, within="#when-builder")
    flags(page, 1, 0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("button", name="Save check").click()
    expect(page.get_by_role("main")).to_contain_text(
        "At most 5 characters, in post’s text, when channel is “x”"
    )


LOOK_UP, ARGUMENT = (
    ("What to look at", "Earlier get_reservation_details"),
    ("What to look at", "This call’s argument"),
)
EVERY, STARTS = ("Which of them", "every one, if there are any"), ("Value", "certificate")
# For each line of the sample, the choices of each clause. Where there are several, any will do.
AIRLINE = [
    [
        [LOOK_UP, ("Field", "cabin"), ("Value", "business"), ("Which of them", "at least one")],
        [LOOK_UP, ("Field", "insurance"), ("Value", "yes")],
        [LOOK_UP, ("Field", "created_at"), ("Value", "2024-05-14 15:00")],
    ],
    [[LOOK_UP, ("Field", "flights[].date"), ("Value", "2024-05-15"), EVERY]],
    [
        [LOOK_UP, ("Field", "cabin"), ("Comparison", "is not"), ("Value", "basic_economy"), EVERY],
        [ARGUMENT, ("Field", "flights[]")],
    ],
    [[ARGUMENT, ("Field", "payment_id"), ("Comparison", "does not start with"), STARTS]],
    [
        [
            ARGUMENT,
            ("Field", "payment_methods[].payment_id"),
            ("How many items", "at most"),
            ("Comparison", "starts with"),
            STARTS,
        ]
    ],
    [[("What to look at", "Only after a tool"), ("Tool", "get_reservation_details")]],
    [
        [
            ("What to look at", "Only after the user said yes"),
            ("Words that say yes", "yes, confirm*, proceed, go ahead"),
            ("Not just after", ""),
            ("Not followed by", ""),
        ]
    ],
]


def test_the_airline_conditions_are_built_without_cel_and_flag_their_counts(page, api, samples):
    call_command("import", "runs", str(samples / "runs/tau-bench-airline.json"), agent="airline")
    lines = (samples / "airline-conditions.jsonl").read_text().splitlines()
    for wanted, clauses in zip(map(json.loads, lines), AIRLINE, strict=True):
        rule = api.post("/rules", text="A rule of the airline’s.", agent="airline")["id"]
        page.goto(f"/rules/{rule}/check")
        tick(page, wanted["check"]["tools"])
        for number, choices in enumerate(clauses, 1):
            if number > 1:
                press(page, "Add a clause")
                page.locator("#value-builder").get_by_label("must hold").select_option("any")
            choose(page, number, *choices)
        counts = wanted["flags_failed"], wanted["flags_succeeded"]
        flags(page, *counts)
        page.get_by_role("button", name="Save check").click()
        expect(page.get_by_role("main")).to_contain_text("The check is saved")
        tested = api.post("/checks/back-test", check=api.get(f"/rules/{rule}")["check"], agent="airline")
        assert (tested["flagged_by_status"]["failed"], tested["flagged_by_status"]["succeeded"]) == counts
