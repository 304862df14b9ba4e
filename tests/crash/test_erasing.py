"""Erasing while workers group and score, and requests write to the same runs."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.support.stack import eventually

NOTES = ["The reply was far too long.", "It quoted the wrong refund policy.", "The greeting was too cold."]


def test_erasures_and_the_writes_around_them_all_succeed(stack):
    stack.up()
    stack.start("worker")
    stack.post("/rules", text="No hashtags.", check={"kind": "forbid_regex", "value": "#"})
    runs, answers = [], Counter()

    def send(what, path, **body):
        response = stack.api.post(path, json=body or None)
        answers[what, response.status_code] += 1
        return response

    def report(chance):
        run = send("report", "/runs/report", agent="writer", task=f"Task {chance.random()}", output="Hi #new")
        if run.is_success:
            runs.append(run.json()["id"])

    def write(seed):
        chance = random.Random(seed)
        while not all(each.done() for each in erasing):
            report(chance)
            for _ in range(3):
                run = f"/runs/{chance.choice(runs[-6:])}"
                send("correction", f"{run}/corrections", note=chance.choice(NOTES))
                send("outcome", f"{run}/outcomes", metric="likes", value=chance.random())

    def erase(seed):
        chance = random.Random(seed)
        for _ in range(8):
            seen = len(runs)
            eventually(lambda: len(runs) > seen)  # noqa: B023
            send("erase", f"/runs/{chance.choice(runs[-6:])}/erase")

    report(random.Random(0))
    with ThreadPoolExecutor(8) as pool:
        erasing = [pool.submit(erase, seed) for seed in (1, 2)]
        list(pool.map(write, range(3, 8)))
    assert {answer: count for answer, count in answers.items() if answer[1] >= 500} == {}
    assert answers["erase", 200] == 16
    assert answers["correction", 201]
    assert answers["outcome", 201]
    assert "Traceback" not in stack.log.read_text()
    assert "deadlock" not in stack.log.read_text()
