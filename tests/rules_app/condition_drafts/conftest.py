import json

import pytest

from rules_app.condition_drafts import jobs
from rules_app.review_model.assistant import Assistant
from tests.runs_app.shapes import using

RULE = "Never cancel an order that is on its way."
SAME_ORDER = 'c.tool == "get_order" && !c.failed && c.args.order_id == args.order_id'
NOT_SHIPPED = f'calls.filter(c, {SAME_ORDER}).all(c, c.result.status != "shipped")'
CANCELLING = 4


def reply(condition=NOT_SHIPPED, tools="cancel_order"):
    return f"TOOLS: {tools}\nALLOW IF: {condition}"


@pytest.fixture
def orders(report):
    """Three runs that cancel a shipped order and fail, and two that cancel a pending one."""

    def run(number, status, name):
        order = {"order_id": f"W70{number}1"}
        found = order | {"status": status, "customer": name, "api_key": "sk-live-4eC39HqLyjWDarjtT1zdp7dc"}
        calls = [("get_order", order, json.dumps(found)), ("cancel_order", order, "Done.")]
        return report(f"Order {number}.", messages=using(*calls), score=int(status == "pending"))["id"]

    names = ["Mia Okafor", "Tom Brandt", "Ana Silva", "Li Wei", "Raj Patel"]
    return [run(at, "shipped" if at < 3 else "pending", name) for at, name in enumerate(names)]


@pytest.fixture
def assist(review_model, model, no_backoff):
    """Has the model give these replies, the last again and again, and returns the questions that it got."""

    def assist(*replies):
        left, before = list(replies), len(model.requests)
        model.default = lambda request: left.pop(0) if len(left) > 1 else left[0]
        Assistant(jobs.jobs).work()
        return [request.last for request in model.requests[before:]]

    return assist
