"""An agent waits for each request of a round, so none may make a statement for each rule."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from rules_app.checks.services import check_waiting
from tests.bench.speed import support_agent


def statements_of_a_round(api):
    """Those of its context, check and report, and of the worker. The first round only warms up."""
    made = []

    def send(method, path, body):
        with CaptureQueriesContext(connection) as queries:
            answer = api.send(method, path, body)
        made.append(sum("SAVEPOINT" not in query["sql"] for query in queries))
        return answer.json()

    for number in (1, 2):
        made.clear()
        run = support_agent.one_round(send, number)
        assert run == api.get(f"/runs/{run['id']}")
        with CaptureQueriesContext(connection) as queries:
            check_waiting()
    return [*made, sum("SAVEPOINT" not in query["sql"] for query in queries)]


@pytest.mark.parametrize(("enforced", "most"), [(True, [7, 4, 12, 5]), (False, [7, 4, 13, 20])])
def test_a_round_makes_few_statements_however_many_rules_there_are(api, enforced, most):
    first, *others = support_agent.rules(enforced)
    api.post("/rules", **first)
    with_one = statements_of_a_round(api)
    for rule in others:
        api.post("/rules", **rule)
    assert statements_of_a_round(api) == with_one
    assert all(made <= ceiling for made, ceiling in zip(with_one, most, strict=True)), with_one


def test_a_report_that_breaks_a_rule_is_answered_as_it_is_stored(api):
    for rule in support_agent.rules():
        api.post("/rules", **rule)
    api.post("/rules", text="Be kind.", check={"kind": "judge", "value": "Is it kind?"}, enforce=True)
    run = support_agent.one_round(lambda *request: api.send(*request).json(), 10)
    assert (run["status"], len(run["checks"]), len(run["receipt"]["rules"])) == ("failed", 20, 21)
    assert run == api.get(f"/runs/{run['id']}")


def test_the_next_check_follows_an_edit_and_a_retirement(api):
    def broken():
        return [
            each["problem"] for each in api.post("/agents/writer/check", answer="Tea or rum.")["problems"]
        ]

    rule = api.post("/rules", text="Name no drink.", check={"kind": "forbid_words", "value": ["tea"]})
    assert broken() == ["It contains “tea”."]
    api.patch(f"/rules/{rule['id']}", check={"kind": "forbid_words", "value": ["rum"]})
    assert broken() == ["It contains “rum”."]
    api.post(f"/rules/{rule['id']}/retire")
    assert broken() == []
