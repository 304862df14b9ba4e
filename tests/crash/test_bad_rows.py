"""A real worker meets a stored row that it cannot read, and other work goes on."""

from tests.support.stack import eventually

# The first attempt's findings stop being a list, which intake trips over.
DAMAGE = "from runs_app.models import Attempt; Attempt.objects.filter(run={}).update(findings={})"


def test_a_bad_row_is_set_aside_while_other_work_moves_and_is_done_once_mended(stack, model):
    def report(task, output):
        body = {"task": task, "output": output, "score": 0, "reflections": ["Always cite the source."]}
        return stack.post("/runs/report", agent="outsider", **body)["id"]

    def set_aside():
        return stack.get("/health/set-aside")["items"]

    def points():
        return sum(pattern["data_points"] for pattern in stack.get("/patterns")["items"])

    stack.web()
    stack.add_agent(model.url)
    stack.post("/rules", text="Give halves.", check={"kind": "json_schema", "value": {"multipleOf": 0.5}})
    bad = report("First", "1")
    assert stack.run("shell", "-c", DAMAGE.format(bad, 7)).returncode == 0
    report("Second", "7" * 400)
    stack.start("worker")
    stack.start("beat")

    assert stack.reached(stack.post("/runs", agent="writer", task="Write."))["output"] == "Done."
    eventually(lambda: points() == 1, what="the reflection behind the bad one to be grouped")
    eventually(
        lambda: "thrice_unchecked_runs 0" in stack.api.get(f"{stack.url}/metrics").text, what="the checks"
    )
    [entry] = set_aside()
    assert (entry["loop"], entry["url"].split("?")[0]) == ("intake", f"/runs/{bad}")
    assert "set-aside" in [problem["key"] for problem in stack.get("/health")["problems"]]

    assert stack.run("shell", "-c", DAMAGE.format(bad, [])).returncode == 0
    stack.post("/health/set-aside/retry", ids=[entry["id"]])
    eventually(lambda: points() == 2 and not set_aside(), what="the mended row to be grouped")
