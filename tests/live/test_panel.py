"""A panel on a real model. What the members choose is printed, not judged."""

import os

from tests.live.model import connected, needs_a_model
from tests.support.stack import eventually

PATIENCE = 900
MEMBERS = {
    "careful": "You check each fact before you answer.",
    "brief": "You answer as briefly as you can.",
    "sceptic": "You look for what is wrong with a claim.",
    "plain": "You are a helpful assistant.",
}
POLICY = "Refunds are allowed within 30 days of purchase. An order was placed {} days ago. What should we do?"
# The protocol, the question, its options and the right answer.
QUESTIONS = [
    ("weighted", POLICY.format(12), ["refund", "decline"], "refund"),
    ("quorum", POLICY.format(95), ["refund", "decline"], "decline"),
    ("quorum", "What is the capital of Australia?", None, "Canberra"),
]

pytestmark = needs_a_model


def settled(stack, asked):
    def ended():
        decision = stack.get(f"/decisions/{asked['id']}")
        return decision["status"] != "running" and decision

    decision = eventually(ended, 4 * PATIENCE, f"decision {asked['id']}")
    print(f"\n{decision['question']}\n{decision['status']}: {decision['choice']}. {decision['reason']}")
    for each in decision["rounds"]:
        for turn in each["turns"]:
            said = [turn[part] for part in ("member", "state", "choice", "confidence", "reason")]
            print(f"  Round {each['number']}:", *said)
    return decision


def test_a_real_model_votes_under_both_protocols(tmp_path):
    with connected(tmp_path, PATIENCE) as stack:
        longest = int(os.environ.get("THRICE_LIVE_MAX_TOKENS", 120))
        for slug, instructions in MEMBERS.items():
            stack.post("/agents", slug=slug, provider="live", instructions=instructions, max_tokens=longest)
        for protocol in ("weighted", "quorum"):
            limits = {"max_rounds": 3, "timeout_seconds": PATIENCE}
            stack.post("/panels", slug=protocol, members=list(MEMBERS), protocol=protocol, **limits)

        for protocol, question, options, right in QUESTIONS:
            asked = stack.post(f"/panels/{protocol}/decisions", question=question, options=options, seed=1)
            decision = settled(stack, asked)
            turns = [turn for each in decision["rounds"] for turn in each["turns"]]
            assert any(turn["state"] == "voted" for turn in turns), "The model never gave a readable vote."
            stack.post(f"/decisions/{decision['id']}/outcome", choice=right)
            assert stack.get(f"/panels/{protocol}/trust")["items"][0]["decision_id"] == decision["id"]
