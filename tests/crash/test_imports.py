"""A large import, in a process of its own, beside a worker that holds a lease."""

import signal
import threading

from tests.runs_app.shapes import chat, lines
from tests.support.servers import calling
from tests.support.stack import eventually

RUNS = 1000
# Each chunk's transaction is drawn out, so that the import is a long one on any machine.
SLOW_IMPORT = """
import time
from pathlib import Path
from runs_app.ingest.files.detection import gather
from runs_app.ingest.imports import import_runs
from thrice.core.roles import COMMAND_LINE
import_runs(COMMAND_LINE, "archive", gather([Path("runs.jsonl")])[0], lambda *_, wait=time.sleep: wait(0.5))
"""


def test_an_import_holds_up_no_run_and_after_a_kill_adds_only_the_rest(stack, model, tmp_path):
    def imported():
        return stack.get("/stats?agent=archive")["runs"]

    file = tmp_path / "runs.jsonl"
    file.write_text(lines({"id": number, "messages": chat() * 20} for number in range(RUNS)))
    importing = threading.Event()
    model.will(lambda _: importing.wait(120) and calling("search_memory", query="parcel"))
    stack.web()
    stack.start("worker")
    stack.add_agent(model.url)
    run = stack.post("/runs", agent="writer", task="Write.")
    eventually(lambda: model.requests, what="the worker to take the run")

    process = stack.start("shell", "-c", SLOW_IMPORT)
    eventually(imported, what="the first chunk")
    importing.set()
    assert stack.reached(run)["output"] == "Done."
    process.send_signal(signal.SIGKILL)
    process.wait()
    before = imported()
    assert 0 < before < RUNS, "The run could not write until the import was over."
    assert len(model.requests) == 2

    again = stack.run("import", "runs", file, "--agent", "archive")
    assert again.stdout.strip() == f"{RUNS - before:,} runs added, {before:,} already imported."
    assert imported() == RUNS
    last = stack.get("/runs?agent=archive&limit=1")["items"][0]
    assert len(stack.get(f"/runs/{last['id']}/steps")["items"]) == 40
