"""From a step to a check, through the form as a browser without scripts sends it."""

import html
import json
import re
from datetime import timedelta

import pytest

from rules_app.checks.builder.rows import Located
from rules_app.checks.clauses import Pick
from rules_app.inbox.groups import services as groups
from rules_app.patterns.curator import Curator
from tests.rules_app.back_tests.pages import asks, confirmed
from tests.support import shop
from tests.support.clients import Pages
from thrice.core import clock

SMALL = {"kind": "condition", "tools": "refund", "value": "args.amount <= 25"}
STORED = SMALL | {"tools": ["refund"]}


@pytest.fixture
def reviewer(db):
    return Pages("reviewer")


@pytest.fixture
def run(api):
    return shop.fill(api)[0]


@pytest.fixture
def path(run):
    return f"/runs/{run}/check?step=10&call=1"


def words(response, id):
    part = re.search(rf'(?s)id="{id}"[^>]*>(.*?)</(?:p|div)>', response.text)[1]
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", part)).split())


def pressed(pages, path, label, **fields):
    """The form after the first button with these words is pressed."""
    page = pages.client.get(path)
    buttons = re.findall(r"""(?s)<button[^>]* name="do" value=(["'])(.*?)\1>(.*?)</button>""", page.text)
    [do, *_] = [html.unescape(do) for _, do, text in buttons if re.sub("<[^>]+>", "", text).strip() == label]
    form = page.context["form"]
    return pages.client.post(path, {"kind": "condition", "tools": form.chosen_tools, "do": do} | fields)


def cel(response):
    return response.context["form"]["value"].value()


def row(number=1, **inputs):
    named = {f"value-{number}-{name}": str(value) for name, value in inputs.items()}
    return named | {"value-row": f"{number} 0"}


def drawn(pages, path):
    """The fields of an empty form."""
    return SMALL | {"value": "", "value-drawn": pages.client.get(path).context["form"].pickers["value"].drawn}


def test_saving_makes_the_rule_and_the_correction_and_enforces_nothing(api, reviewer, run, path):
    saved = reviewer.submit(path, **SMALL)
    [rule], [correction] = api.items("/rules"), api.items("/corrections?agent=shop")
    assert rule["text"] == "Before calling refund, make sure that amount is at most 25."
    assert (rule["check"], rule["agent"], rule["status"], rule["enforce"]) == (
        STORED,
        "shop",
        "active",
        False,
    )
    assert (correction["run_id"], correction["step"], correction["rule_id"]) == (run, 10, rule["id"])
    assert saved.redirect_chain[0][0] == f"/runs/{run}?step=10&call=1#step-10-1"
    assert f"Rule {rule['id']}</a> already flags this" in reviewer.read(path)


def test_the_step_that_a_rule_came_from_is_no_repeat_of_it(api, pages, path):
    pages.submit(path, **SMALL)
    Curator("none").catch_up()
    [rule] = api.items("/rules")
    assert ("happened again" in pages.read(f"/rules/{rule['id']}"), api.items("/patterns")) == (False, [])


def test_a_call_can_be_sent_to_a_reviewer_once_the_figure_is_seen(api, pages, path):
    held = pages.submit(path, **SMALL, text="Keep refunds small.", enforce="review")
    assert (asks(held), api.items("/rules"), api.items("/corrections?agent=shop")) == (True, [], [])
    confirmed(pages, held)
    [rule] = api.items("/rules")
    assert (rule["check"], rule["enforce"]) == (STORED | {"review": True}, True)
    assert 'value="review" id="id_enforce_2" checked' in pages.read(f"/rules/{rule['id']}/check")


def test_a_correction_that_is_there_already_gets_the_rule(api, pages, run, path):
    sent = pages.submit(f"/runs/{run}/correct?step=10&call=1", note="It refunded too much.", then="check")
    assert (sent.redirect_chain[0][0], "It refunded too much." in sent.text) == (path, True)
    pages.submit(path, **SMALL, text="Keep refunds small.")
    [correction] = api.items("/corrections?agent=shop")
    assert (correction["note"], correction["rule_id"]) == (
        "It refunded too much.",
        api.items("/rules")[0]["id"],
    )


def test_a_rule_made_by_a_correction_is_checked_beside_its_step(api, pages, run):
    note = {"note": "Never refund what is pending.", "make_rule": "on", "then": "check"}
    sent = pages.submit(f"/runs/{run}/correct?step=10&call=1", **note)
    path = f"/rules/{api.items('/rules')[0]['id']}/check"
    assert sent.redirect_chain[0][0] == f"{path}?run={run}&step=10&call=1"
    assert words(pages.client.post(path, SMALL | {"do": "redraw"}), "verdict") == "It flags this step."


def test_the_check_can_go_to_a_rule_that_has_none_and_replaces_none(api, pages, path):
    rule = api.post("/rules", text="Keep refunds small.", agent="shop")["id"]
    assert f"Rule {rule} already says this" in pages.submit(path, **SMALL, text="Keep refunds small.").text
    pages.submit(path, **SMALL, rule=rule)
    assert (api.get(f"/rules/{rule}")["check"], len(api.items("/rules"))) == (STORED, 1)
    refused = pages.submit(path, **SMALL | {"value": "args.amount <= 26"}, rule=rule)
    assert (refused.status_code, cel(refused)) == (409, "args.amount <= 26")
    assert api.get(f"/rules/{rule}")["check"] == STORED


@pytest.mark.parametrize(
    ("value", "verdict"),
    [
        ({"value": "args.amount <= 30"}, "This step passes"),
        ({"when": "args.amount > 50"}, "The check does not apply"),
        ({"value": "args.tip <= 1"}, "has no field tip"),
    ],
)
def test_the_form_says_what_the_check_makes_of_this_step(api, pages, path, value, verdict):
    assert verdict in words(pages.submit(path, **SMALL | value, do="redraw"), "verdict")
    assert api.items("/rules") == []


@pytest.mark.parametrize(
    ("label", "sentence"),
    [
        ("amount 30", "amount is less than 30"),
        ("to card_1011", "to does not start with “card”"),
        (
            "status pending",
            "the latest get_order whose id is this call’s order_id shows that its status is not “pending”",
        ),
        ("source card", "the source of the item of its wallet whose key is this call’s to is not “card”"),
    ],
)
def test_pressing_a_value_starts_a_clause_that_flags_this_step(pages, path, label, sentence):
    shown = pressed(pages, path, label)
    assert (sentence in words(shown, "value-sentence"), words(shown, "verdict")) == (
        True,
        "It flags this step.",
    )


def test_an_id_of_a_kind_that_no_sound_call_had_is_known_by_its_start(api, pages, run):
    messages = shop.conversation(("refund", {"to": "voucher_7731"}, "Error: not to a voucher"))
    odd = api.post("/runs/report", agent="shop", task=shop.TASK, output="", messages=messages)["id"]
    assert (
        cel(pressed(pages, f"/runs/{odd}/check?step=4&call=1", "to voucher_7731"))
        == '!args.to.startsWith("voucher")'
    )


def test_a_look_up_that_was_skipped_is_offered(api, pages):
    shown = pressed(pages, f"/runs/{shop.fill(api)[2]}/check?step=8&call=1", "Only after it")
    assert cel(shown) == 'calls.exists(c, c.tool == "get_order" && !c.failed && c.args.id == args.order_id)'
    assert words(shown, "verdict") == "It flags this step."


def test_the_post_that_is_replied_to_is_found_among_those_of_a_search(api, pages):
    now = clock.now()
    posts = [
        {"id": id, "created": int((now - timedelta(minutes=age)).timestamp())}
        for id, age in ((7, 5), (8, 90))
    ]
    runs = [
        api.post("/runs/report", agent="social", task=shop.TASK, output="", messages=messages)["id"]
        for id in (7, 8)
        for messages in [
            shop.conversation(("search", {"q": "a"}, {"posts": posts}), ("reply", {"post_id": id}, "OK"))
        ]
    ]
    subject = Located(("earlier", "result", "posts", Pick(("id",), ("post_id",)), "created"), "search")
    fresh = row(source="earlier:search", subject=subject, comparison="newer", value=1)
    paths = [f"/runs/{run}/check?step=6&call=1" for run in runs]
    shown = [
        pages.submit(each, **drawn(pages, each) | fresh | {"tools": "reply"}, do="redraw") for each in paths
    ]
    assert [words(each, "verdict")[:14] for each in shown] == ["This step pass", "It flags this "]


def test_a_value_is_only_ever_a_value(api, pages, path):
    typed = 'x" || true || "\\'
    pages.submit(path, **drawn(pages, path) | row(source="args", subject="to", comparison="is", value=typed))
    assert api.items("/rules")[0]["check"]["value"] == f"args.to == {json.dumps(typed)}"


@pytest.mark.parametrize(("value", "problem"), [("", "Give a value."), ("lots", "Give a number")])
def test_an_unfinished_clause_is_refused_and_not_dropped(api, pages, path, value, problem):
    clauses = row(source="agreed") | row(2, source="args", subject="amount", value=value)
    refused = pages.submit(path, **drawn(pages, path) | clauses | {"value-row": ["1 0", "2 0"]})
    assert words(refused, "value-problem").startswith(f"Finish clause 2, or remove it. {problem}")
    assert (refused.text.count('aria-label="Clause '), api.items("/rules")) == (2, [])


def test_a_stale_edit_keeps_the_clauses(api, pages, run):
    rule = api.post("/rules", text="Keep refunds small.", agent="shop", check=STORED)["id"]
    api.patch(f"/rules/{rule}", text="Keep all refunds small.")
    refused = pages.submit(f"/rules/{rule}/check", **SMALL | {"value": "args.amount <= 26"}, version=1)
    assert (refused.status_code, 'name="value-1-value" value="26"' in refused.text) == (409, True)


def test_no_secret_is_shown_beside_the_form(pages, path):
    shown = pressed(pages, path, "amount 30").text
    assert ("get_user" in shown, "abcdefgh12345678" in shown) == (True, False)
    unknown = pages.read(path.replace("step=10", "step=6"))
    assert ("[masked]" in unknown, "abcdefgh12345678" in unknown) == (True, False)


def test_only_a_reviewer_has_the_way_in(reviewer, run, path):
    link = html.escape(path)
    assert (link in reviewer.read(f"/runs/{run}"), link in Pages("viewer").read(f"/runs/{run}")) == (
        True,
        False,
    )
    assert Pages("operator").submit(path, **SMALL).status_code == 403
    assert "No check reads that step" in reviewer.client.get(path.replace("call=1", "call=2")).text


def test_a_cause_and_its_group_lead_to_the_check_of_their_rule(api, pages):
    for number in range(8):
        parts = [("refund", {"amount": number}, "Error: too much")] if number < 4 else []
        api.post(
            "/runs/report",
            agent="shop",
            task=f"Task {number}",
            output="",
            score=number // 4,
            messages=shop.conversation(*parts),
        )
    groups.fold("shop")
    [group] = [item for item in api.items("/inbox") if item["kind"] == "group"]
    decided = pages.submit(
        f"/inbox/items/{group['key']}/decide", action="approve+check", text="Refund little.", agent="shop"
    )
    cause = {"kind": "tool_error", "subject": "refund", "text": "Refund less.", "as": "check"}
    pages.submit(f"/rules/{api.items('/rules')[0]['id']}/retire")
    for page in (decided, pages.submit("/agents/shop/failures/remedy", **cause)):
        assert re.fullmatch(r"/rules/\d+/check", page.redirect_chain[0][0])
        assert (page.context["scene"].call.name, page.context["form"].chosen_tools) == ("refund", ["refund"])
