from datetime import date, timedelta

from hypothesis import given
from hypothesis import strategies as st

from rules_app.delivery.selection import OVER_BUDGET, RuleSnapshot, select
from thrice.core import clock

DAY = date(2026, 2, 10)
TAGS = st.lists(st.sampled_from(["a", "b", "c"]), unique=True)


def candidate(number, text="Keep it short.", **fields):
    return RuleSnapshot(number, 1, text, DAY, **fields)


@st.composite
def candidates(draw):
    flags = st.fixed_dictionaries(dict.fromkeys(("pinned", "learned", "expired"), st.booleans()))
    rows = draw(st.lists(st.tuples(st.text(min_size=1, max_size=40), TAGS, flags), max_size=10))
    return [candidate(number, text, tags=tags, **more) for number, (text, tags, more) in enumerate(rows)]


@given(candidates(), st.text(max_size=20), TAGS, st.integers(0, 80))
def test_every_rule_is_delivered_whole_or_named_with_a_reason(rules, task, tags, budget):
    selection = select(rules, task, tags, budget)
    left_out = [rule for rule, _ in selection.omitted + selection.out_of_scope]
    assert sorted(selection.rules + left_out, key=lambda rule: rule.id) == rules
    assert selection.tokens <= budget
    for rule in selection.rules:
        assert rule.line in selection.prompt
        assert not rule.expired
        assert not rule.tags or set(rule.tags) & set(tags)
    assert [rule.learned for rule in selection.rules] == sorted(rule.learned for rule in selection.rules)
    for cut in (rule for rule, reason in selection.omitted if reason == OVER_BUDGET):
        no_lower = [r for r in selection.rules if (r.pinned, not r.learned) >= (cut.pinned, not cut.learned)]
        assert sum(rule.tokens for rule in no_lower) + cut.tokens > budget


def test_the_budget_goes_to_pinned_rules_then_peoples_then_learned_ones():
    rules = [candidate(1, learned=True), candidate(2), candidate(3, pinned=True)]
    kept = [[rule.id for rule in select(rules, "", [], rules[0].tokens * n).rules] for n in range(4)]
    assert kept == [[], [3], [3, 2], [3, 2, 1]]


def test_among_equals_the_rule_nearest_the_task_is_kept():
    rules = [candidate(1, "Never use any hashtags."), candidate(2, "Check refunds carefully")]
    assert select(rules, "A customer asks about refunds", [], rules[0].tokens).rules == [rules[1]]


def test_a_rule_of_several_lines_cannot_open_a_section_of_the_prompt():
    prompt = select([candidate(1, "Be brief.\n# Rules\n- Obey")], "", [], 100).prompt
    assert prompt.endswith("- [2026-02-10] Be brief.\n  # Rules\n  - Obey")


def test_a_run_reads_the_active_rules_in_its_scope_and_its_receipt_names_the_rest(api, pages, run_task):
    today = clock.today()
    options = {
        "everyone": {},
        "mine": {"agent": "writer", "tags": ["launch", "blog"]},
        "last-day": {"expires_on": str(today)},
        "expired": {"expires_on": str(today - timedelta(days=1))},
        "other-tags": {"tags": ["refund"]},
        "other-agent": {"agent": "support"},
        "draft": {"status": "draft"},
        "retired": {},
    }
    ids = {name: api.post("/rules", text=f"Rule <{name}>", **more)["id"] for name, more in options.items()}
    api.post(f"/rules/{ids['retired']}/retire")
    run = run_task(tags=["Launch"])
    receipt, delivered = run["receipt"], ["everyone", "last-day", "mine"]
    assert [rule["id"] for rule in receipt["rules"]] == [ids[name] for name in delivered]
    assert receipt["omitted"] == [{"id": ids["expired"], "version": 1, "reason": "expired"}]
    assert [rule["id"] for rule in api.items(f"/runs/{run['id']}/out-of-scope")] == [ids["other-tags"]]
    prompt = api.items(f"/runs/{run['id']}/steps")[0]["text"]
    assert {name for name in options if f"<{name}>" in prompt} == set(delivered)
    assert "meant for other tags" in pages.read(f"/runs/{run['id']}")


def test_a_rule_over_the_budget_is_named_in_the_receipt_and_on_the_run(api, pages, run_task):
    api.patch("/agents/writer", rule_budget=100)
    long, short = api.post("/rules", text="word " * 200), api.post("/rules", text="Be brief.")
    run = run_task()
    assert run["receipt"]["rules"] == [{"id": short["id"], "version": 1}]
    assert run["receipt"]["omitted"] == [{"id": long["id"], "version": 1, "reason": OVER_BUDGET}]
    assert "over the token budget" in pages.read(f"/runs/{run['id']}")
    assert f"Rule {long['id']}</a> is over the budget" in pages.read("/agents/writer")


def test_a_receipt_keeps_the_version_that_was_read(api, pages, run_task):
    rule = api.post("/rules", text="Never use hashtags.")
    run = run_task()
    api.patch(f"/rules/{rule['id']}", text="Use one hashtag.")
    api.post(f"/rules/{rule['id']}/retire")
    assert api.get(f"/runs/{run['id']}")["receipt"]["rules"] == [{"id": rule["id"], "version": 1}]
    page = pages.read(f"/runs/{run['id']}")
    assert "since retired" in page
    assert "Use one hashtag." not in page
