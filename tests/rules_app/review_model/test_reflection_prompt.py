"""What the review model is shown of a failed run, and the step that it names."""

import json
import random
import re
import threading

import pytest
from django.core.management import call_command

from rules_app.review_model.assistant import Assistant
from rules_app.review_model.reflection_prompt import Prompt
from rules_app.review_model.transcripts import Clues, Conversation
from runs_app.models import Feedback, Reflection, Run
from runs_app.runs import exports
from runs_app.runs.records import StepRecord
from tests.llm.imitations import Ollama
from tests.support.servers import HANG_UP, Response, completion
from thrice.core.roles import SYSTEM
from thrice.core.text import estimate_tokens
from thrice.llm.models import Provider

REFUND_POLICY = "Refund an order only if its seal is unbroken."
DECIDING_FIELD = '"seal": "broken"'
LESSON = "Look at an order's seal before refunding it."


def reply(step=None):
    return json.dumps({"cause": "It refunded an opened order.", "step": step, "lesson": LESSON})


def exchange(tool, result, **arguments):
    call = {"id": "c", "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": json.dumps(result)},
    ]


def conversation(other_orders=30):
    """Step 3 looks up the order that matters, and the last call refunds it."""
    chapters = [f"## Topic {n}\n" + f"Greet visitors of hall {n} politely. " * 30 for n in range(12)]
    chapters.insert(9, f"## Refunds\n{REFUND_POLICY}")

    def order(number, seal):
        return exchange(
            "get_order", {"id": number, "notes": "Left at the door. " * 40, "seal": seal}, id=number
        )

    return [
        {"role": "system", "content": "\n\n".join(chapters)},
        {"role": "user", "content": "I want my money back."},
        *order("K7731", "broken"),
        *(message for n in range(other_orders) for message in order(f"P{n + 100}", "whole")),
        *exchange("refund_order", {"done": True}, id="K7731"),
        {"role": "assistant", "content": "It is on its way."},
    ]


@pytest.fixture
def fail(report):
    def fail(messages=None, **fields):
        fields = {"score": 0, "expected_calls": [], "output": "It is on its way."} | fields
        return report("I want my money back.", messages=messages or conversation(), **fields)

    return fail


@pytest.fixture
def assistant(review_model, no_backoff):
    return Assistant()


def limited(tokens, refusal):
    return lambda request: refusal if estimate_tokens(request.last) > tokens else reply(65)


def test_the_model_reads_all_of_a_run_and_what_is_known_of_its_failure(api, model, assistant, fail):
    rule = {"text": "Never promise a date.", "check": {"kind": "forbid_regex", "value": "on its way"}}
    api.post("/rules", **rule, enforce=True)
    run = fail(expected_calls=[{"name": "open_ticket", "arguments": {"queue": "returns"}}])
    Feedback.objects.create(run_id=run["id"], good=False, comment="I asked for a swap.")
    model.default = reply(65)
    assistant.work()
    [request] = model.requests
    assert all(message.get("content", "").strip() in request.last for message in conversation())
    for known in (
        'Expected, but never made: open_ticket({"queue": "returns"})',
        "The call of refund_order at step 65 should not have been made.",
        "It broke the rule “Never promise a date.”",
        "thumb down, and wrote: I asked for a swap.",
    ):
        assert known in request.last
    assert "Left out" not in request.last
    assert api.items("/reflections")[0]["left_out"] == ""


@pytest.mark.parametrize(
    ("named", "step"),
    [(5, 5), ("Step 5", 5), ("[5]", 5), (5.0, 5), (6, 5), (2, None), (99, None), (-5, None), (None, None)],
)
def test_the_named_step_is_linked_if_it_is_the_agents(api, pages, model, assistant, fail, group, named, step):
    run, model.default = fail(conversation(0)), reply(named)
    assistant.work()
    assert [(each["lesson"], each["step"]) for each in api.items("/reflections")] == [(LESSON, step)]
    link = f'href="/runs/{run["id"]}?step=5#step-5"'
    assert ("First wrong step: 5" in pages.read(f"/runs/{run['id']}")) == bool(step)
    [pattern] = group()
    assert (link in pages.read(f"/patterns/{pattern['id']}")) == bool(step)


@pytest.mark.parametrize("resends", [False, True])
def test_a_sessions_earlier_turns_are_shown_once(model, assistant, report, fail, resends):
    before = [{"role": "user", "content": "The box is open."}, {"role": "assistant", "content": "Noted."}]
    report("The box is open.", output="Noted.", messages=before, session="s1")
    report("My box is shut.", session="s2")
    fail([*(before if resends else []), {"role": "user", "content": "I want my money back."}], session="s1")
    report("Thanks anyway.", session="s1")
    model.default = reply(-1)
    assistant.work()
    [request] = model.requests
    assert [request.last.count(said) for said in ("box is open", "box is shut", "Thanks anyway")] == [1, 0, 0]
    assert Reflection.objects.get().step is None


def test_an_export_keeps_the_named_step(api, model, assistant, fail, tmp_path):
    fail(conversation(0))
    model.default = reply(5)
    assistant.work()
    (tmp_path / "runs.jsonl").write_text("".join(exports.lines(SYSTEM)))
    call_command("import", "runs", str(tmp_path / "runs.jsonl"), agent="copy")
    assert [each["step"] for each in api.items("/reflections?agent=copy")] == [5]


def error(status, message):
    return Response({"error": {"message": message}}, status)


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "This model's maximum context length is 4096 tokens."),
        error(400, "the request exceeds the available context size, try increasing it"),
        error(400, "The input token count (9000) exceeds the maximum number of tokens allowed (4096)."),
        error(429, "Request too large for m on tokens per min (TPM): Limit 4096, Requested 9000."),
        Response("<h1>413 Request Entity Too Large</h1>", 413),
        completion('{"cause": "It ref', "length"),
    ],
)
def test_a_run_that_does_not_fit_keeps_what_decided_it(api, pages, model, assistant, fail, refusal):
    run, model.default = fail(), limited(3000, refusal)
    assistant.work()
    asked = model.requests[-1].last
    assert REFUND_POLICY in asked
    assert DECIDING_FIELD in asked
    assert "[Step 65] Agent:\nCalls refund_order" in asked
    assert "[Left out: text under Topic" in asked
    assert re.search(r"\[Left out: steps? \d", asked)
    [reflection] = api.items("/reflections")
    assert reflection["step"] == 65
    assert reflection["left_out"].startswith("Of 67 steps, it read")
    assert reflection["left_out"] in pages.read(f"/runs/{run['id']}")


def test_a_length_that_was_refused_is_not_sent_again_but_a_shorter_run_is_whole(api, model, assistant, fail):
    fail()
    model.default = limited(5000, error(400, "prompt is too long"))
    assistant.work()
    assert len(model.requests) > 1
    model.requests.clear()
    fail()
    fail(conversation(0))
    assistant.work()
    assert ["Left out" in request.last for request in model.requests] == [False, True]


def test_a_server_that_cuts_prompts_in_silence_gets_one_that_fits(api, model, assistant, fail):
    ollama = Ollama(window=4096)
    fail()
    model.default = lambda request: ollama(request) | {"choices": completion(reply(65))["choices"]}
    assistant.work()
    assert [each["step"] for each in api.items("/reflections")] == [65]
    asked = model.requests[-1].last
    assert len(ollama.tokens_of(asked)) < 4096
    assert DECIDING_FIELD in asked


def test_a_run_that_timed_out_comes_back_shorter(api, model, assistant, fail, monkeypatch):
    monkeypatch.setattr("rules_app.review_model.assistant._REST_SECONDS", 0)
    fail()
    over = threading.Event()
    model.default = lambda request: reply(65) if "Left out" in request.last else over.wait(30) and HANG_UP
    Provider.objects.update(timeout_seconds=1)
    assistant.work()
    over.set()
    assert api.items("/reflections") == []
    Provider.objects.update(timeout_seconds=60)
    assistant.work()
    assert [bool(each["left_out"]) for each in api.items("/reflections")] == [True]


def test_a_model_that_takes_nothing_says_so_and_is_not_asked_for_ever(pages, model, assistant, fail):
    run, model.default = fail(), error(400, "prompt is too long")
    assistant.work()
    assert len(model.requests) < 10
    assert "no longer fits the model" in pages.read(f"/runs/{run['id']}")


@pytest.mark.parametrize("seed", range(30))
def test_a_transcript_fits_its_room_and_accounts_for_every_step(seed):
    dice = random.Random(seed)

    def text():
        words = ["order", "返金します", "\n\n## Title\n", "\n", "K77", "x" * 300, "{}", "é"]
        return " ".join(dice.choices(words, k=dice.choice([0, 1, 20, 400])))

    steps = {}
    for position in range(3, dice.randint(4, 60)):
        kind = dice.choice(["system", "user", "assistant", "tool"])
        calls = [{"id": "c", "name": "look", "arguments": text()} for _ in range(dice.randint(0, 2))]
        steps[position] = StepRecord(kind, text(), data={"calls": calls} if kind == "assistant" else {})
    room = dice.choice([200, 1000, 5000])
    written = Conversation(steps, Clues(dice.sample(range(70), 3), "order", "K77")).within(room)
    shown = [int(number) for number in re.findall(r"^\[Step (\d+)\]", written.text, re.M)]
    stretches = re.findall(r"^\[Left out: steps? (\d+)(?: to (\d+))?\]", written.text, re.M)
    missing = [at for first, last in stretches for at in range(int(first), int(last or first) + 1)]
    assert estimate_tokens(written.text) <= room
    assert sorted(shown + missing) == list(steps)
    assert bool(written.left_out) == ("[Left out" in written.text)


def test_a_huge_task_and_many_expected_calls_are_cut_too(fail):
    calls = [{"name": "send", "arguments": {"text": "語" * 100}} for _ in range(200)]
    run = fail([{"role": "user", "content": "Hi."}], expected_calls=calls, output="No. " * 50_000)
    assert estimate_tokens(Prompt(Run.objects.get(pk=run["id"])).within(1000)) <= 1000


def test_every_tau_bench_failure_is_shown_with_its_policy_and_results(db, samples):
    path = samples / "runs/tau-bench-airline.json"
    call_command("import", "runs", str(path), agent="airline")
    failed = Run.objects.filter(status="failed")
    assert len(failed) == 116
    for run in failed:
        asked = Prompt(run).within()
        assert all(step.text.strip() in asked for step in run.steps.all())
        assert all(f"{call['name']}({json.dumps(call['arguments'])})" in asked for call in run.expected_calls)
