"""The corrected outputs that a rule keeps and shows."""

import pytest

from tests.support.clients import Api, Pages

NOTE = "Never use hashtags in a post."


@pytest.fixture
def correct(api, report):
    def correct(task, output, by=api, task_key=None, **options):
        run = report(task, output="A post. #new", task_key=task_key)
        return by.post(
            f"/runs/{run['id']}/corrections",
            note=NOTE,
            corrected_output=output,
            **{"keep_example": True} | options,
        )

    return correct


@pytest.fixture
def kept(api):
    return lambda rule_id: [example["output"] for example in api.items(f"/rules/{rule_id}/examples")][::-1]


@pytest.fixture
def shown(model, run_task):
    """The good answers in the prompt that a task gets."""

    def shown(task="Announce dark mode.", **options):
        run = run_task(task, **options)
        lines = model.requests[-1].system.splitlines()
        answers = [line.removeprefix("Good answer: ") for line in lines if line.startswith("Good answer: ")]
        assert len(run["receipt"]["examples"]) == len(answers)
        return answers

    return shown


def test_a_rule_keeps_the_edits_that_made_and_strengthened_it(api, correct, kept):
    rule_id = correct("Task one", "First.", make_rule=True)["rule_id"]
    correct("Task two", "Second.", strengthens=rule_id)
    correct("Task three", None, strengthens=rule_id)
    correct("Task four", "One step.", strengthens=rule_id, step=2)
    api.post(f"/corrections/{correct('Task five', 'Promoted.')['id']}/rule", strengthens=rule_id)
    assert kept(rule_id) == ["First.", "Second.", "Promoted."]


def test_an_approved_pattern_keeps_peoples_edits_and_not_an_agents(api, correct, kept, group):
    for name in "ab":
        correct(f"Task {name}", f"Post {name}.")
    correct("Task c", "Post c.")
    correct("Task d", "Post d.", by=Api("agent"))
    [pattern] = group()
    assert kept(api.post(f"/patterns/{pattern['id']}/approve")["id"]) == ["Post a.", "Post b.", "Post c."]


def test_the_closest_examples_are_shown_and_named_in_the_receipt(api, pages, correct, shown):
    rule_id = correct("Announce dark mode for phones.", "Dark.", make_rule=True)["rule_id"]
    correct("Apologise for the outage.", "Sorry.", strengthens=rule_id)
    correct("Announce our prices.", "Prices.", strengthens=rule_id)
    assert shown() == ["Dark.", "Prices."]
    assert "Examples shown" in pages.read(f"/runs/{api.items('/runs')[0]['id']}")
    api.post("/rules", text="Be cheerful.", check={"kind": "forbid_words", "value": ["dark"]})
    assert shown() == ["Prices.", "Sorry."]
    api.patch("/agents/writer", max_examples=0)
    assert shown() == []


def test_examples_take_only_what_the_rules_leave_of_the_budget(api, agent, correct, shown):
    rule_id = correct("Announce dark mode today.", "Long. " * 200, make_rule=True)["rule_id"]
    correct("Say sorry.", "Short.", strengthens=rule_id)
    api.patch("/agents/writer", rule_budget=100)
    assert shown() == ["Short."]


def test_a_task_is_never_shown_its_own_example(correct, shown):
    correct("Announce dark mode.", "Dark.", task_key="T-1", make_rule=True)
    assert shown("Announce  dark mode.", task_key="T-2") == shown("In other words.", task_key="T-1") == []
    assert shown("Announce light mode.") == ["Dark."]


def test_examples_go_only_where_their_rule_goes(api, correct, shown):
    path = f"/rules/{correct('Say sorry.', 'Sorry.', make_rule=True)['rule_id']}"
    api.post(f"{path}/retire")
    assert shown() == []
    api.post(f"{path}/restore")
    api.patch(path, tags=["social"])
    assert (shown(), shown(tags=["social"])) == ([], ["Sorry."])


@pytest.mark.parametrize("entry_point", ["api", "page"])
def test_a_reviewer_edits_and_drops_an_example(api, correct, shown, entry_point):
    rule_id = correct("Write to ann@example.com", "Ann, call +44 20 7946 0958.", make_rule=True)["rule_id"]
    [example] = api.items(f"/rules/{rule_id}/examples")
    assert (example["task"], shown()) == ("Write to [email]", ["[name], call [phone]."])

    def edit(role, pk, output):
        fields = {"task": "Write to a customer.", "output": output}
        if entry_point == "api":
            return Api(role).send("PUT", f"/examples/{pk}", fields)
        return Pages(role, f"{role}{len(output)}").submit(f"/rules/examples/{pk}", **fields)

    assert edit("operator", example["id"], "Mine.").status_code == 403
    edit("reviewer", example["id"], "Mail bob@example.com.")
    # A page keeps exactly what its person typed and saw.
    mailed = "Mail [email]." if entry_point == "api" else "Mail bob@example.com."
    assert "already edited or dropped" in edit("admin", example["id"], "Too late.").text
    assert (shown(), shown("Write to ann@example.com")) == ([mailed], [])
    [edited] = api.items(f"/rules/{rule_id}/examples")
    if entry_point == "api":
        api.post(f"/examples/{edited['id']}/drop")
    else:
        Pages("reviewer").submit(f"/rules/examples/{edited['id']}/drop")
    assert shown() == []
