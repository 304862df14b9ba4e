"""An example reaches another task only once a person has seen it, and never reaches another agent."""

import html
import re

import pytest

from agents_app.models import Agent
from agents_app.trials import plans, variants
from rules_app.models import Example, Pattern, Rule
from tests.support.clients import Api, Pages

NOTE = "Apologise before anything else."
TASK = "Marta Kowalczyk of 14 Elm Street asks where order 48213377 is. Her card is 4111 1111 1111 1111."
EDIT = "Sorry, Marta Kowalczyk. Order 48213377 is on its way to 14 Elm Street."
PRIVATE = ("Marta", "Kowalczyk", "Elm", "48213377", "4111")


@pytest.fixture
def run(report):
    return report(TASK, output="It is on its way.", score=0)["id"]


@pytest.fixture
def correct(api, report):
    def correct(output=EDIT, task=TASK, by=api, agent="writer", **options):
        run = report(task, output="It is on its way.", agent=agent)
        return by.post(f"/runs/{run['id']}/corrections", note=NOTE, corrected_output=output, **options)

    return correct


@pytest.fixture
def context(api):
    return lambda agent="writer": api.get(f"/agents/{agent}/context?task=Hello")


@pytest.fixture
def read(context):
    """The good answers that another task of the agent is shown."""
    return lambda agent="writer": re.findall(r"Good answer: (.*)", context(agent)["prompt"])


@pytest.fixture
def waiting(api):
    return lambda: [item["key"] for item in api.items("/inbox?kind=example")]


def on_screen(page):
    """The example's fields as a browser would send them back."""
    boxes = re.findall(r'<textarea name="(example_\w+)"[^>]*>(.*?)</textarea>', page, re.DOTALL)
    basis = re.findall(r'name="(example_basis)" value="(.*?)"', page)
    ticked = re.findall(r'name="(keep_example)"[^>]* (checked)', page)
    return {name: html.unescape(value) for name, value in (*boxes, *basis, *ticked)}


@pytest.fixture
def preview(pages, run):
    def preview(output=EDIT, **fields):
        typed = {"note": NOTE, "corrected_output": output, "make_rule": "on", **fields}
        return on_screen(pages.submit(f"/runs/{run}/correct/preview", **typed).text)

    return preview


@pytest.fixture(params=["run", "inbox"])
def save(request, pages, run):
    path = f"/runs/{run}/correct" if request.param == "run" else f"/inbox/items/failed-{run}/decide"
    typed = {"note": NOTE, "corrected_output": EDIT, "make_rule": "on", "action": "correct", "next": "/inbox"}
    return lambda **fields: pages.submit(path, **typed | fields)


def test_saving_confirms_the_example_that_the_form_showed(preview, save, context, waiting):
    shown = preview()
    assert "can be shown its example" in save(**shown).text
    prompt = context()["prompt"]
    assert f"Task: {shown['example_task']}\nGood answer: {shown['example_output']}" in prompt
    assert shown["example_output"].startswith("Sorry, [name].")
    assert ([word for word in (*PRIVATE, "[phone]") if word in prompt], waiting()) == ([], [])


@pytest.mark.parametrize("earlier", [None, "Sorry, Marta"], ids=["no preview", "an outdated preview"])
def test_an_example_that_was_not_on_the_screen_waits(preview, save, read, waiting, earlier):
    assert "waits in the inbox" in save(**preview(earlier) if earlier else {}).text
    assert (read(), len(waiting())) == ([], 1)
    assert "on its way" in Example.objects.get().output


def test_a_reworded_example_is_kept_as_typed_and_stops_following_the_output(preview, save, read):
    own = preview("Sorry, Marta") | {"example_output": "Sorry. Ask Anna Berg."}
    assert preview(**own)["example_output"] == "Sorry. Ask Anna Berg."
    assert preview(**preview("Sorry, Marta"))["example_output"] == preview()["example_output"]
    save(**own)
    assert read() == ["Sorry. Ask Anna Berg."]


def test_a_reworded_example_that_is_too_long_is_refused_and_kept(preview, save):
    refused = save(**preview() | {"example_task": "word " * 200})
    assert "up to 600 characters" in refused.text
    assert (on_screen(refused.text)["example_task"], Rule.objects.count()) == (("word " * 200).strip(), 0)


def test_a_declined_example_is_not_kept_and_does_not_wait(preview, save, read, waiting):
    shown = preview()
    del shown["keep_example"]
    assert "keep_example" not in preview(**shown)
    assert "No task is shown" in save(**shown).text
    assert (read(), waiting(), Example.objects.get().output) == ([], [], "")


def test_the_marks_stand_out_and_the_text_stays_data(pages, run):
    page = pages.submit(f"/runs/{run}/correct/preview", corrected_output="<b>Hi</b>, Marta Kowalczyk.").text
    assert "&lt;b&gt;Hi&lt;/b&gt;, <mark>[name]</mark>." in page


def test_a_name_in_the_rule_itself_is_not_replaced(pages, report):
    run = report("Tell Marta Kowalczyk about Zephyr Labs.", output="Hi.")["id"]
    typed = {
        "text": "Always sign as Zephyr Labs.",
        "corrected_output": "Hi Marta. Zephyr Labs",
        "make_rule": "on",
    }
    shown = on_screen(pages.submit(f"/runs/{run}/correct/preview", **typed).text)
    assert shown["example_output"] == "Hi [name]. Zephyr Labs"


def test_strengthening_confirms_the_example_too(api, preview, save, read):
    rule = api.post("/rules", text="Say sorry first.")
    shown = preview(same_as=f"rule:{rule['id']}")
    save(same_as=f"rule:{rule['id']}", **shown)
    assert (read(), Example.objects.get().rule_id) == ([shown["example_output"]], rule["id"])


def test_promoting_confirms_the_example_on_its_page(pages, correct, read):
    path = f"/runs/corrections/{correct()['id']}/rule"
    shown = on_screen(pages.read(path))
    pages.submit(path, text=NOTE, agent="writer", **shown)
    assert read() == [shown["example_output"]]


def test_editing_a_correction_confirms_what_its_form_showed(pages, correct, read):
    made = correct("Sorry.", make_rule=True)
    path, typed = f"/runs/corrections/{made['id']}", {"note": NOTE, "revision": made["revision"]}
    opened = on_screen(pages.read(f"{path}/edit"))
    pages.submit(f"{path}/edit", corrected_output="Sorry.", **typed, **opened)
    assert read() == ["Sorry."]
    shown = on_screen(pages.submit(f"{path}/preview", corrected_output=EDIT, **opened).text)
    assert "now shows this edit" in pages.submit(f"{path}/edit", corrected_output=EDIT, **typed, **shown).text
    assert read() == [shown["example_output"]]


def test_a_form_that_was_open_does_not_undo_someones_edit_of_the_example(api, pages, correct, read):
    made = correct("Sorry about your asthma.", make_rule=True, keep_example=True)
    path = f"/runs/corrections/{made['id']}/edit"
    opened = on_screen(pages.read(path))
    api.put(f"/examples/{made['example']['id']}", task="Where is it?", output="Sorry.")
    pages.submit(
        path,
        note="Say sorry.",
        revision=made["revision"],
        corrected_output=made["corrected_output"],
        **opened,
    )
    assert read() == ["Sorry."]
    assert on_screen(pages.read(path))["example_output"] == "Sorry."


@pytest.mark.parametrize(("keep", "status"), [(None, "waiting"), (False, "waiting"), (True, "confirmed")])
def test_over_the_api_an_example_waits_unless_it_is_vouched_for(correct, context, waiting, keep, status):
    example = correct(make_rule=True, keep_example=keep, by=Api("reviewer"))["example"]
    assert example["status"] == status
    assert not any(word in example["task"] + example["output"] for word in PRIVATE)
    assert context()["examples"] == ([example["id"]] if keep else [])
    assert context()["waiting_examples"] == len(waiting()) == (0 if keep else 1)


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("route", ["inbox", "promotion", "change of output", "change of example"])
def test_every_route_that_makes_an_example_takes_keep_example(api, run, correct, read, waiting, route, keep):
    if route == "inbox":
        typed = {"note": NOTE, "corrected_output": "Sorry.", "make_rule": True}
        api.post(f"/inbox/items/failed-{run}/decide", action="correct", keep_example=keep, **typed)
    elif route == "promotion":
        rule = api.post(f"/corrections/{correct('Sorry.')['id']}/rule", keep_example=keep)
        assert rule["waiting_examples"] == (0 if keep else 1)
    elif route == "change of output":
        made = correct(make_rule=True, keep_example=True)
        api.patch(
            f"/corrections/{made['id']}",
            revision=made["revision"],
            corrected_output="Sorry.",
            keep_example=keep,
        )
    else:
        api.put(
            f"/examples/{correct(make_rule=True)['example']['id']}",
            task="Hi.",
            output="Sorry.",
            keep_example=keep,
        )
    assert (read(), len(waiting())) == ((["Sorry."], 0) if keep else ([], 1))


def test_an_agents_edit_makes_no_example_whatever_it_sends(api, run, correct):
    assert correct(by=Api("agent"), make_rule=True, keep_example=True)["example"] is None
    api.tool("propose_correction", run_id=run, note=NOTE, corrected_output=EDIT)
    assert not Example.objects.exists()


@pytest.fixture
def pattern(pages, correct, report, group):
    """Of its three edits one was confirmed, one was declined, and nobody saw the third."""
    correct("Seen.", "Task a", keep_example=True)
    correct("Unseen.", "Task b")
    path, typed = f"/runs/{report('Task c')['id']}/correct", {"note": NOTE, "corrected_output": "Declined."}
    pages.submit(
        path, example_basis=on_screen(pages.submit(f"{path}/preview", **typed).text)["example_basis"], **typed
    )
    [found] = group()
    return found["id"]


def test_a_pattern_brings_its_examples_as_they_were_left(api, pattern, read, waiting):
    assert (read(), waiting()) == ([], [])
    for _ in range(2):
        decision = api.post(f"/inbox/items/pattern-{pattern}/decide", action="approve")
        assert "1 example waits" in decision["summary"]
        assert (read(), len(waiting())) == (["Seen."], 1)
        api.post(f"/inbox/decisions/{decision['id']}/undo")
        assert (read(), waiting()) == ([], [])
    api.post(f"/patterns/{pattern}/approve", keep_example=True)
    assert (sorted(read()), waiting()) == (["Seen.", "Unseen."], [])


def in_trial(variant, slug="writer"):
    """The good answers in any arm's prompt."""
    arms = plans.plan(Agent.objects.get(slug=slug), variant).arms
    assert arms
    return set(re.findall(r"Good answer: (.*)", "\n".join(text for arm in arms for text in arm.system)))


def test_a_trial_reads_only_its_agents_confirmed_examples(api, agent, pattern, correct):
    assert in_trial(variants.of_pattern(Pattern.objects.get(pk=pattern))) == {"Seen."}
    rule = api.post(f"/patterns/{pattern}/approve", agent="")
    correct("Another agent's.", "Task d", agent="other", strengthens=rule["id"], keep_example=True)
    assert in_trial(variants.of_rule(Rule.objects.get(pk=rule["id"]))) == {"Seen."}
    assert in_trial(variants.of_audit(Agent.objects.get(slug="writer"))) == {"Seen."}


def test_an_example_stays_with_its_agent(api, pages, correct, read, waiting):
    rule = correct("Mine.", make_rule=True, keep_example=True)["rule_id"]
    correct("Waiting.", "Task b", strengthens=rule)
    api.patch(f"/rules/{rule}", agent=None)
    correct("Theirs.", "Task c", agent="other", strengthens=rule, keep_example=True)
    assert (read(), read("other"), read("third")) == (["Mine."], ["Theirs."], [])
    assert "Good answer" not in Api("agent", "third").tool("get_rules", task="Hello")["prompt"]
    api.patch(f"/rules/{rule}", agent="other")
    assert (read(), read("other"), waiting()) == ([], ["Theirs."], [])
    assert "which does not read this rule" in pages.read(f"/rules/{rule}")


@pytest.mark.parametrize("limit", ["", "writer"])
def test_an_agents_token_cannot_read_a_waiting_example(correct, limit):
    made, token = correct("Unread words.", make_rule=True), Api("agent", limit)
    example, rule = made["example"]["id"], made["rule_id"]
    for path in (
        f"/examples/{example}",
        f"/rules/{rule}/examples",
        f"/runs/{made['run_id']}/corrections",
        "/inbox",
    ):
        assert token.refused("GET", path)[0] == 403
    assert (
        token.refused("PATCH", f"/corrections/{made['id']}", revision=made["revision"], keep_example=True)[0]
        == 403
    )
    assert token.refused("POST", f"/corrections/{made['id']}/withdraw")[0] == 403
    over_mcp = token.tool("get_rules", task="Hello", agent="writer")
    answers = [token.get(path) for path in ("/rules", f"/rules/{rule}", "/agents/writer/context")]
    assert ("Unread" in str([over_mcp, answers]), over_mcp["waiting_examples"]) == (False, 1)


def test_a_receipt_and_the_pages_say_that_examples_wait(pages, agent, correct, run_task):
    rule = correct(make_rule=True)["rule_id"]
    run = run_task("Announce dark mode.")
    assert (run["receipt"]["examples"], run["receipt"]["waiting_examples"]) == ([], 1)
    assert "Examples held back" in pages.read(f"/runs/{run['id']}")
    assert all("1 example waits" in pages.read(path) for path in (f"/rules/{rule}", "/agents/writer"))


@pytest.fixture(params=["page", "API"])
def decide(request, api, pages):
    """Decides on one item or several, and returns what the reviewer is told."""

    def decide(*keys, **fields):
        if len(keys) > 1:
            fields["items"] = keys
        one = f"/inbox/items/{keys[0]}/decide"
        if request.param == "API":
            return api.send("POST", "/inbox/decide" if len(keys) > 1 else one, fields).text
        return pages.submit("/inbox/act" if len(keys) > 1 else one, next="/inbox", **fields).text

    return decide


@pytest.mark.parametrize(
    ("fields", "after"),
    [
        ({"action": "approve"}, ["Sorry."]),
        ({"action": "approve", "task": "Where is it?", "output": "So sorry."}, ["So sorry."]),
        ({"action": "reject"}, []),
    ],
)
def test_a_waiting_example_is_decided_once_and_can_be_undone(
    api, correct, decide, read, waiting, fields, after
):
    correct("Sorry.", make_rule=True)
    [key] = waiting()
    decide(key, **fields)
    assert (read(), waiting()) == (after, [])
    assert "already" in decide(key, action="approve")
    [decision] = api.items("/inbox/decisions")
    api.post(f"/inbox/decisions/{decision['id']}/undo")
    assert (read(), waiting()) == ([], [key])


def test_examples_are_approved_in_bulk_by_reviewers_alone(api, pages, correct, decide, read, waiting):
    rule = correct("First.", make_rule=True)["rule_id"]
    correct("Second.", "Task b", strengthens=rule)
    keys = waiting()
    assert f'name="items" value="{keys[1]}" checked' in pages.read("/inbox?kind=example")
    assert Pages("operator").submit(f"/inbox/items/{keys[0]}/decide", action="approve").status_code == 403
    assert "up to 8,000" in decide(keys[0], action="approve", output=" ")
    decide(*keys, action="approve")
    assert (sorted(read()), len(api.items("/audit?q=example.confirmed"))) == (["First.", "Second."], 2)


def test_an_example_that_no_task_could_read_leaves_the_inbox(api, correct, waiting):
    made = correct(make_rule=True)
    api.post(f"/rules/{made['rule_id']}/retire")
    assert waiting() == []
    api.post(f"/rules/{made['rule_id']}/restore")
    assert len(waiting()) == 1
    api.post(f"/corrections/{made['id']}/withdraw")
    assert waiting() == []
