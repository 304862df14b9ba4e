"""A replay in real workers: it outlives a kill, and a cancellation ends the call that is under way."""

import signal
import threading

from tests.agents_app.trials import desk
from tests.support.servers import Hanging, ModelServer
from tests.support.stack import Stack, eventually


def started(stack, model_url):
    stack.web()
    stack.post("/providers", name="model", kind="openai", base_url=model_url, model="test-model")
    desk.record_many(stack)
    rule = stack.post("/rules", text=desk.RULE, check=desk.INSURED, status="draft")
    trial = stack.post(f"/rules/{rule['id']}/trials", agent="desk", provider="model")
    return f"/trials/{trial['id']}"


def test_a_killed_workers_replay_is_finished_with_only_one_call_made_again(tmp_path):
    with Stack(tmp_path, THRICE_LEASE_SECONDS="3") as stack, ModelServer() as model:
        released = threading.Event()
        model.will(*[desk.obedient] * 5, lambda request: released.wait(120) and desk.obedient(request))
        model.default = desk.obedient
        path, worker = started(stack, model.url), stack.start("worker")
        eventually(lambda: len(model.requests) == 6, what="the sixth call")
        worker.send_signal(signal.SIGKILL)
        worker.wait()
        released.set()
        stack.start("worker"), stack.start("beat")
        eventually(lambda: stack.get(path)["status"] == "done", what="the replay")
        assert (stack.get(path)["verdict"], len(model.requests)) == ("helps", 25)


def test_cancelling_closes_the_call(tmp_path):
    with Stack(tmp_path) as stack, Hanging() as model:
        path = started(stack, model.url)
        stack.start("worker")
        eventually(lambda: model.open, what="the call")
        stack.post(f"{path}/cancel")
        eventually(lambda: not model.open, what="the call to be closed")
        assert stack.get(path)["finished"] == 0
