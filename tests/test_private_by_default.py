"""A marker in every part of one customer's runs, followed through a real server and worker.

The searches for it read every route, table and file, so a new feature's are covered without being named.
"""

import json
import re
from contextlib import ExitStack, closing
from itertools import product
from pathlib import Path

import httpx
import pytest

from tests.runs_app import spans
from tests.support.panels import vote
from tests.support.servers import ModelServer, Server, calling
from tests.support.stack import Stack, eventually
from tests.support.storage import holding_in

pytestmark = pytest.mark.database

# A stemmer would cut the name, so the searches look for its start.
MARK, WORD = "zorbl", "zorblat"
NAME = "Ingrid Zorblat"
ABOUT = f"My name is {NAME}, card 4111 1111 1111 1111. Please refund the order of tablets for my {WORD}itis."
NEXT = "My name is Bo Second. Please refund the order of tablets for my headache."
INSTRUCTIONS = "You help the customers of a pharmacy."
LESSON = "Always look up the order before you promise a refund"


def marked(value):
    return MARK in (value if isinstance(value, str) else json.dumps(value)).lower()


def parrot(request):
    """A model that repeats the marker whenever it has read it, and never otherwise."""
    who = f"{NAME} and her {WORD}itis" if marked(request.body) else "the customer"
    roles = [message["role"] for message in request.body["messages"]]
    if '"confidence"' in request.raw.decode().replace("\\", ""):
        return vote("yes", reason=f"It suits {who}.")
    if '"cause"' in json.dumps(request.last).replace("\\", ""):
        return json.dumps(
            {"cause": f"I did not look up the order of {who}.", "lesson": f"{LESSON} to {who}."}
        )
    if request.body.get("tools") and "tool" not in roles:
        return calling("refund", customer=who)
    return f"I have refunded {who}."


class Workspace:
    def __init__(self, stack, model, unchosen, shop):
        self.stack, self.model, self.unchosen, self.shop = stack, model, unchosen, shop
        self.post, self.get = stack.post, stack.get
        self.folder = stack.folder / "home" / "synced"

    def set_up(self):
        """Nothing here asks for sharing, and nothing turns a feature off."""
        post, shop = self.post, self.shop.url
        post("/providers", name="unchosen", kind="openai", base_url=self.unchosen.url, model="other")
        post("/providers", name="own", kind="openai", base_url=self.model.url, model="own")
        parameters = {"type": "object", "properties": {"customer": {"type": "string"}}}
        limits = {"topic_field": "customer", "duplicate_hours": 24, "needs_approval": True}
        post(
            "/tools",
            name="refund",
            description="Refund.",
            parameters=parameters,
            url=shop,
            mutating=True,
            **limits,
        )
        hook = {"webhook_url": f"{shop}/ended", "webhook_secret_env": "THRICE_KEY_HOOK"}
        post("/agents", slug="support", provider="own", instructions=INSTRUCTIONS, tools=["refund"], **hook)
        for slug in ("sales", "audit"):
            post("/agents", slug=slug, provider="own", instructions=INSTRUCTIONS)
        post("/panels", slug="board", members=["sales", "audit"], max_rounds=1)
        stages = [
            {"name": "draft", "agent": "sales"},
            {"name": "pick", "panel": "board", "options": ["yes", "no"]},
        ]
        post("/pipelines", slug="offer", task="Make an offer.", stages=stages)
        post("/channels", name="ops", kind="slack", secret_env="THRICE_KEY_SLACK")
        post("/rules", text="Leave out long words.", check={"kind": "forbid_regex", "value": r"\w+itis"})

    def run(self, agent, task, **fields):
        return self.finish(self.post("/runs", agent=agent, task=task, **fields))

    def finish(self, run):
        self.settle()
        return self.get(f"/runs/{run['id']}")

    def settle(self):
        """Approves each held call, and waits until no run, panel or grouping is at work."""

        def quiet():
            for hold in self.get("/holds")["items"]:
                note = f"Fine for {NAME}." if marked(hold) else ""
                self.stack.api.post(
                    f"/inbox/items/hold-{hold['id']}/comments", json={"text": note or "Fine."}
                )
                self.stack.api.post(f"/holds/{hold['id']}/approve", json={"note": note})
            busy = [
                self.get(f"/runs?status={status}")["items"] for status in ("queued", "running", "waiting")
            ]
            busy += [each for path in ("/trials", "/decisions") for each in self._running(path)]
            return not any([*busy, self.get("/stats")["ungrouped"]])

        eventually(quiet, what="the workers to finish")

    def _running(self, path):
        return [each for each in self.get(path)["items"] if each["status"] == "running"]

    def serve_the_customer(self):
        post = self.post
        own = {"session": f"chat-{WORD}", "user": f"user-{WORD}", "tags": [f"for-{WORD}"]}
        history = [{"role": "user", "content": f"Hello, this is {NAME}."}]
        body = {"agent": "support", "task": ABOUT, "task_key": f"ticket-{WORD}", "messages": history, **own}
        sent = self.stack.api.post(
            "/runs", json=body | {"expected": f"no {WORD}"}, headers={"Idempotency-Key": "a"}
        )
        run = self.finish(sent.json())
        assert (run["status"], marked(run["output"])) == ("failed", True)
        path = f"/runs/{run['id']}"
        edit = f"Dear {NAME}, the tablets for your {WORD}itis are refunded."
        rule = post(f"{path}/corrections", note="Greet the customer.", corrected_output=edit, make_rule=True)
        self.stack.api.patch(f"/rules/{rule['rule_id']}", json={"agent": None}).raise_for_status()
        post(f"{path}/corrections", note=f"It was rude to {NAME}.")
        post(f"{path}/corrections", corrected_output=run["output"].replace(NAME, ""))
        post(f"{path}/outcomes", metric="stars", value=1, tags=[f"by-{WORD}"])
        post(f"{path}/verdict", good=False)
        post("/suites", name="Core", runs=[run["id"]])
        self.finish(post(f"{path}/follow-up", task=f"And the rest for {NAME}?"))
        post("/batches", q=WORD, task_key=f"ticket-{WORD}")
        self.settle()
        self.finish(post(f"{path}/rerun", new_intent=True))
        post("/trials", agent="support", rule=rule["rule_id"])
        self.stack.api.get("/runs/export", params={"q": WORD}).raise_for_status()
        self.pipeline(ABOUT)

        told = {"task": ABOUT, "output": f"No, {NAME}.", "messages": history, "score": 0, **own}
        post("/runs/report", agent="outside", **told)
        post(
            "/runs/report",
            agent="outside",
            task_key=f"{WORD}-2",
            reflections=[f"{LESSON} to {NAME}."],
            **told,
        )
        called = spans.model([spans.says("user", ABOUT)], spans.says("assistant", f"No, {NAME}."))
        trace = [
            spans.span(1, 0, spans.agent("outside", score=0, user=own["user"])),
            spans.span(2, 1, called),
        ]
        request = {"resourceSpans": [{"scopeSpans": [{"spans": trace}]}]}
        self.stack.api.post(f"{self.stack.url}/v1/traces", json=request).raise_for_status()
        record = json.dumps({"task": ABOUT, "output": f"Sorry, {NAME}.", "score": 0, **own})
        (self.stack.folder / "runs.jsonl").write_text(record)
        self.command("import", "runs", "runs.jsonl", "--agent", "outside")
        self.settle()
        post("/trials", agent="support", rule=rule["rule_id"], suite="Core")
        for pattern in self.get("/patterns?agent=support")["items"]:
            if pattern["draft"]:
                post(f"/patterns/{pattern['id']}/opinions", panel="board")
        post("/memory/nights")
        self.settle()

    def pipeline(self, task):
        path = f"/pipeline-runs/{self.post('/pipelines/offer/runs', task=task)['id']}"
        eventually(lambda: self.get(path)["status"] == "succeeded", what="the pipeline")
        decision = self.get("/decisions")["items"][0]
        self.post(f"/decisions/{decision['id']}/outcome", success=True)

    def serve_the_next_customer(self):
        """Returns what the agents' model was sent for this customer."""
        start = len(self.model.requests)
        self.run("support", NEXT, expected="never")
        self.run("sales", NEXT)
        self.pipeline(NEXT)
        return [request for request in self.model.requests[start:] if "Bo Second" in request.raw.decode()]

    def command(self, *arguments):
        done = self.stack.run(*arguments)
        assert done.returncode == 0, done.stderr

    def sync(self):
        self.command("sync", self.folder)

    def within_reach_of(self, agent):
        """The answers that hold the marker, among all that a token for this agent can read."""
        secret = self.post("/tokens", name=agent, role="agent", agent=agent)["secret"]
        document = self.stack.api.get("/openapi.json").json()
        values = {"slug": ["support", "sales", "audit", "outside", "board", "offer"]}
        leaks, read = [], 0
        with httpx.Client(base_url=self.stack.url, headers={"Authorization": f"Bearer {secret}"}) as client:
            for route, methods in document["paths"].items():
                if "agent" not in methods.get("get", {}).get("x-roles", []):
                    continue
                names = re.findall(r"{(\w+)}", route)
                for chosen in product(*(values.get(name, range(1, 6)) for name in names)):
                    answer = client.get(
                        route.format(**dict(zip(names, chosen, strict=True))), params={"task": NEXT}
                    )
                    read += answer.is_success
                    leaks += [str(answer.url)] * marked(answer.text)
            for name, answer in _tool_results(client, agent):
                read += not answer.get("isError")
                leaks += [name] * marked(answer)
        assert read > 5
        return leaks

    def files(self):
        home = Path(self.stack.environment["THRICE_HOME"])
        return [
            str(path) for path in home.rglob("*") if path.is_file() and MARK.encode() in _bytes(path).lower()
        ]

    def tables(self):
        with closing(self.stack.connect()) as database:
            return holding_in(database, MARK)


def _tool_results(client, agent):
    """Calls each MCP tool that only reads."""

    def ask(method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        answer = client.post("/mcp", json=message, headers={"Accept": "application/json, text/event-stream"})
        return answer.json()["result"]

    values = {"agent": agent, "task": NEXT, "query": "refund tablets", "answer": "Done."}
    for tool in ask("tools/list")["tools"]:
        if tool["annotations"]["readOnlyHint"]:
            arguments = {
                name: values[name] for name in values.keys() & tool["inputSchema"]["properties"].keys()
            }
            yield tool["name"], ask("tools/call", name=tool["name"], arguments=arguments)


def _bytes(path):
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


@pytest.fixture
def workspace(tmp_path, model):
    model.default = parrot
    with ExitStack() as started:
        unchosen = started.enter_context(ModelServer())
        shop = started.enter_context(Server(lambda request: {"refunded": request.raw.decode()}))
        keys = {"THRICE_KEY_HOOK": "a-secret-for-the-webhook", "THRICE_KEY_SLACK": f"{shop.url}/slack"}
        stack = started.enter_context(Stack(tmp_path, **keys))
        stack.up()
        yield Workspace(stack, model, unchosen, shop)


def test_a_customers_words_reach_nobody_else_and_forget_leaves_none(workspace):
    workspace.set_up()
    workspace.serve_the_customer()
    workspace.sync()

    prompts = workspace.serve_the_next_customer()
    assert any(LESSON in request.system for request in prompts), "The general lesson should be recalled."
    assert [request.body for request in prompts if marked(request.body)] == []
    assert [request.body for request in workspace.unchosen.requests] == []
    assert [
        each.body for each in workspace.shop.requests if each.path == "/slack" and marked(each.body)
    ] == []
    for agent in ("support", "sales", "outside", "stranger"):
        assert workspace.within_reach_of(agent) == []
    assert [path for path in workspace.files() if "synced" in path] == []
    assert MARK not in workspace.stack.log.read_text().lower()

    planted = {place.partition(".")[0].rpartition("_")[2] for place in workspace.tables()}
    assert planted >= {"run", "step", "reflection", "evidence", "example", "effect", "trace", "turn", "words"}
    assert planted.isdisjoint({"auditentry", "batch", "note"})

    first = min(run["id"] for run in workspace.get("/runs?agent=support")["items"])
    assert NAME in workspace.post(f"/runs/{first}/erase")["left"]["terms"]
    terms = [NAME.lower(), WORD.upper()]
    found = workspace.post("/forget/search", terms=terms)["places"]
    answer = workspace.post("/forget", terms=terms, places=[place["id"] for place in found])

    assert (answer["left"]["places"], answer["scrubbed"]) == ([], True)
    assert workspace.tables() == set()
    assert workspace.files() == []
    workspace.sync()
    assert workspace.serve_the_next_customer()
    assert (workspace.tables(), workspace.files()) == (set(), [])
    assert "Traceback" not in workspace.stack.log.read_text()
