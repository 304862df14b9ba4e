"""A trace that arrives in parts makes the same run as one that arrives whole, without redoing the work."""

import json
import random
import zlib

import pytest

from runs_app.ingest.otlp import services, spans, transcript, wire
from runs_app.ingest.otlp.archive import Archive
from runs_app.ingest.otlp.assembly import assemble
from runs_app.ingest.services import _stored_steps
from runs_app.models import Run, Step, Trace
from tests.runs_app.spans import STEPS, agent, model, parcel, post, request, says, send, span, tool

CLEARED = {"type": "tool_call_response", "response": "[cleared]"}


def cleared(history):
    old = [
        says("tool", each["parts"][0] | CLEARED) if each["role"] == "tool" else each for each in history[:-4]
    ]
    return old + history[-4:]


# What agents do to a history before they send it.
HABITS = {
    "whole": lambda history: history,
    "a clock in the prompt": lambda history: [says("system", f"It is {len(history)}."), *history],
    "a window": lambda history: [history[0], *history[1:][-12:]],
    "a reminder": lambda history: [*history, says("user", "Keep going.")],
    "old results cleared": cleared,
}


def conversation(dice, turns, habit):
    """Two agents that take turns, with repeated words and ids, lost spans, twins and empty results."""
    histories = {1: [says("user", "Find it.")], 2: [says("user", "Look it up.")]}
    listed = []
    for id in range(10, 10 + 3 * turns, 3):
        parent = dice.choice([1, 1, 2])
        history, call_id = histories[parent], dice.choice([f"c{id}", f"c{id}", "c0", ""])
        call = {"type": "tool_call", "id": call_id, "name": "track", "arguments": {"parcel": id % 4}}
        result = dice.choice([f"Town {id}", f"Town {id}", "", "Error: lost"])
        reply = says("assistant", *dice.choice([[call], [call], [call, call | {"id": f"d{id}"}], ["Hm."]]))
        asking = model(habit(history), reply)
        made = [span(id, parent, asking)]
        if dice.random() < 0.2:
            made.append(span(id + 2, parent, asking | {"llm.request.type": "chat"}, at=(id, id + 0.5)))
        if reply["parts"][0]["type"] == "text":
            history += [reply, says("user", "Go on.")]
        else:
            made.append(span(id + 1, parent, tool(result=result, call_id=call_id)))
            history += [
                reply,
                says("tool", {"type": "tool_call_response", "id": call_id, "response": result}),
            ]
        listed += [each for each in made if dice.random() < 0.85]
    return [*listed, span(2, 1, agent("Helper"), at=(2, 9000)), span(1, 0, agent(task="Find."), at=(1, 9001))]


def read(listed):
    return list(map(spans.read, wire.from_json(request(listed))))


def in_parts(dice, listed):
    """In order, nearly so or shuffled, in parts of any size, some of them twice."""
    disorder = dice.choice([0, 4, 1000])
    order = sorted(range(len(listed)), key=lambda index: index + disorder * dice.random())
    left = [listed[index] for index in order]
    while left:
        size = dice.randint(1, 6)
        yield left[:size] + dice.sample(listed, dice.randint(0, 1))
        del left[:size]


@pytest.mark.parametrize("habit", HABITS)
def test_after_each_part_the_run_is_that_of_all_its_spans_at_once(habit):
    for seed in range(12):
        dice, stored, so_far = random.Random(seed), b"", {}
        for part in in_parts(dice, read(conversation(dice, 14, HABITS[habit]))):
            so_far |= {each.id: each for each in part}
            if (draft := services._draft("1", stored, part)).after:
                stored = draft.after
                assert draft.record == assemble("1", so_far.values()), seed
        assert {id: list(each.inputs) for id, each in Archive(stored).spans.items()} == {
            id: list(each.inputs) for id, each in so_far.items()
        }


@pytest.mark.parametrize("seed", range(3))
def test_the_stored_steps_are_the_same_however_the_spans_came(api, seed):
    dice = random.Random(seed)
    listed = conversation(dice, 10, HABITS["whole"])
    for part in in_parts(dice, listed):
        send(api, part)
    send(api, [each | {"traceId": "2" * 32} for each in listed])
    in_turn, at_once = _stored_steps(list(Run.objects.all())).values()
    assert in_turn == at_once


@pytest.mark.parametrize("habit", HABITS)
def test_work_and_size_grow_no_faster_than_what_is_sent(habit, monkeypatch):
    compared, catch_up = [], transcript.Transcript._catch_up

    def counting(self, history, speaker):
        compared.append(len(history))
        return catch_up(self, history, speaker)

    def size_after(turns):
        listed, stored = read(conversation(random.Random(1), turns, HABITS[habit])), b""
        compared.clear()
        for start in range(0, len(listed), 10):
            stored = services._draft("1", stored, listed[start : start + 10]).after
        assert sum(length for length in compared if length > 4) < 1.3 * sum(len(one.inputs) for one in listed)
        return len(zlib.decompress(stored))

    monkeypatch.setattr(transcript.Transcript, "_catch_up", counting)
    assert size_after(120) < 4.6 * size_after(30)


def test_steps_that_have_not_changed_are_not_written_again(api):
    first, *rest = parcel()
    send(api, [first])
    before = list(Step.objects.values_list("pk", flat=True))
    send(api, rest)
    assert list(Step.objects.values_list("pk", flat=True))[:3] == before


def test_spans_that_the_last_release_stored_are_added_to(api):
    first, *rest = parcel()
    send(api, [first])
    call = {"calls": [{"id": "c1", "name": "track", "arguments": '{"parcel": 7}'}]}
    said = [[*STEPS[0], "", {}, False], [*STEPS[1], "", {}, False], ["assistant", "", "", call, False]]
    row = {"id": first["spanId"], "parent": first["parentSpanId"], "name": "span 2", "kind": "model"}
    row |= {"start": 2 * 10**9, "end": 25 * 10**8, "inputs": [0, 1], "outputs": [2]}
    Trace.objects.update(spans=zlib.compress(json.dumps([said, [row]]).encode()))
    for each in rest:
        send(api, [each])
    assert list(Step.objects.values_list("kind", "text")) == STEPS


def test_a_forgotten_name_does_not_come_back_with_later_spans(api, monkeypatch):
    history = [says("user", "I am Odile Verhægen."), *(says("user", f"And {more}.") for more in range(5))]
    send(api, [span(2, 1, model(history, says("assistant", "Hello.")))])
    draft = services._draft

    def forgotten_meanwhile(*arguments):
        monkeypatch.undo()
        made = draft(*arguments)
        api.post("/forget", terms=["Odile Verhægen"], places=[f"run-{Run.objects.get().pk}"])
        return made

    monkeypatch.setattr(services, "_draft", forgotten_meanwhile)
    send(api, [span(3, 1, tool())])
    assert Step.objects.first().text == "I am [erased]."
    assert Step.objects.last().text == "Lyon"
    assert b"Odile" not in zlib.decompress(Trace.objects.get().spans)


def test_a_span_past_a_limit_is_turned_away_alone(api, monkeypatch):
    calls = [{"type": "tool_call", "name": "track"}] * 1001
    partial = post(api, request([*parcel(), span(7, 1, model([], says("assistant", *calls)))])).json()
    assert "Span 5: A step may have 1,000 tool calls" in partial["partialSuccess"]["errorMessage"]
    assert list(Step.objects.values_list("kind", "text")) == STEPS
