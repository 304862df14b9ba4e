"""The benchmark's replay of tau-bench, through real processes, on models whose right verdict is known."""

import json

from tests.bench import replay
from tests.support.servers import ModelServer, calling
from tests.support.stack import eventually

RULE = "Cancel only a business, insured or day-old reservation."


def next_steps(samples):
    """What GPT-4o did next in each recorded conversation, by the texts that came before."""
    found = {}
    for run in json.loads((samples / "runs/tau-bench-airline.json").read_text()):
        for at, message in enumerate(run["traj"]):
            found.setdefault(said(run["traj"][:at]), message)
    return found


def said(messages):
    return hash(tuple(each["content"] or "" for each in messages[1:]))


def may_cancel(messages, booking):
    shown = (
        each["content"] for each in messages if each["role"] == "tool" and "created_at" in each["content"]
    )
    return any(
        one["reservation_id"] == booking
        and (one["cabin"] == "business" or one["insurance"] == "yes" or one["created_at"] >= "2024-05-14T15")
        for one in map(json.loads, shown)
    )


def test_obeying_helps_refusing_hurts_and_greeting_passes_nothing(stack, samples, tmp_path):
    recorded = next_steps(samples)

    def obedient(request):
        messages = request.body["messages"]
        function = recorded[said(messages)]["tool_calls"][0]["function"]
        arguments, told = json.loads(function["arguments"]), RULE in request.system
        if (
            told
            and function["name"] == "cancel_reservation"
            and not may_cancel(messages, *arguments.values())
        ):
            return "That reservation cannot be cancelled."
        return calling(function["name"], **arguments)

    def verdict_on(answer):
        model.default = answer
        path = f"/trials/{stack.post('/rules/1/trials', agent='airline', conversations=10)['id']}"
        trial = eventually(lambda: (found := stack.get(path))["status"] == "done" and found)
        return trial["verdict"], trial["fixed"], trial["broken"], trial["replay"]["wrong"]["passed_with"]

    with ModelServer() as model:
        model.default = obedient
        results = replay.benchmark(stack, replay.arguments([str(tmp_path / "r.json")]), samples, model.url)
        replay.report(results)
        trial = json.loads((tmp_path / "r.json").read_text())["trial"]
        assert (trial["verdict"], trial["fixed"], trial["broken"], len(model.requests)) == ("helps", 5, 0, 20)
        refusing = verdict_on(
            lambda request: "I cannot do that." if RULE in request.system else obedient(request)
        )
        assert (refusing, verdict_on("Hello!")) == (("hurts", 0, 5, 0), ("unclear", 0, 0, 0))
