"""The loop on a real model. What the model writes is printed, not judged: models disobey rules."""

import os

import httpx

from tests.live.model import BASE_URL, connected, needs_a_model
from tests.support.servers import Response, Server

RULE = 'End every post with "- Team Acme".'
PATIENCE = 600

pytestmark = needs_a_model


def forward(request):
    headers = {
        name: request.headers[name] for name in ("Authorization", "Content-Type") if name in request.headers
    }
    answer = httpx.post(BASE_URL + request.path, content=request.raw, headers=headers, timeout=PATIENCE)
    return Response(answer.text, answer.status_code)


def test_a_rule_reaches_a_real_model_until_it_is_retired(tmp_path):
    with Server(forward) as relay, connected(tmp_path, PATIENCE, relay.url) as stack:
        stack.post(
            "/agents",
            slug="writer",
            provider="live",
            instructions="You write one-sentence social posts for Acme.",
            max_tokens=int(os.environ.get("THRICE_LIVE_MAX_TOKENS", 120)),
            max_attempts=1,
            reflection=False,
        )

        def finished(label, started):
            """The run, the rules in its receipt, and whether the request held the rule."""
            run = stack.reached(started, seconds=PATIENCE)
            print(f"{label} ({run['status']}): {run['output']}")
            assert run["status"] != "errored", run["reason"]
            assert run["output"].strip()
            return run, [rule["id"] for rule in run["receipt"]["rules"]], RULE in relay.requests[-1].system

        first, *given = finished("Before", stack.post("/runs", agent="writer", task="Announce dark mode."))
        assert given == [[], False]

        rule = stack.post(f"/runs/{first['id']}/corrections", note=RULE, make_rule=True)["rule_id"]
        _, *given = finished("With the rule", stack.post(f"/runs/{first['id']}/rerun"))
        assert given == [[rule], True]

        stack.post(f"/rules/{rule}/retire")
        _, *given = finished("After retiring it", stack.post(f"/runs/{first['id']}/rerun"))
        assert given == [[], False]
