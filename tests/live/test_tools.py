"""A real model makes a native tool call through the product."""

import os

from tests.live.model import connected, needs_a_model
from tests.support.servers import Server

PATIENCE = 600
ORDER = {
    "type": "object",
    "properties": {"order_id": {"type": "string", "description": "The order's id."}},
    "required": ["order_id"],
}

pytestmark = needs_a_model


def test_a_real_model_calls_a_tool_and_is_given_its_result(tmp_path):
    with Server({"status": "shipped"}) as shop, connected(tmp_path, PATIENCE) as stack:
        stack.post(
            "/tools",
            name="get_order_status",
            description="Get the status of an order.",
            parameters=ORDER,
            url=shop.url,
            mutating=False,
        )
        stack.post(
            "/agents",
            slug="support",
            provider="live",
            tools=["get_order_status"],
            max_tokens=int(os.environ.get("THRICE_LIVE_MAX_TOKENS", 120)),
            # Small models garble a call now and then at their servers' default temperature.
            temperature=0,
            max_attempts=1,
            max_steps=2,
            reflection=False,
        )
        started = stack.post("/runs", agent="support", task="Get the status of order A17.")
        run = stack.reached(started, seconds=PATIENCE)
        steps = stack.get(f"/runs/{run['id']}/steps")["items"]

    print(f"{run['status']} after {run['tool_calls']} calls: {run['output']}")
    assert run["status"] != "errored", run["reason"]
    assert [request.body["order_id"] for request in shop.requests[:1]] == ["A17"]
    # The server took the result back: the model had another turn after it.
    assert [step["kind"] for step in steps][:4] == ["user", "assistant", "tool", "assistant"]
    assert "shipped" in steps[2]["text"]
