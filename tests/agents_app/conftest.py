import pytest
from django.apps import apps

from agents_app.executor.loop import execute
from agents_app.trials.replay.services import replay_waiting
from agents_app.trials.services import conclude_finished
from runs_app.models import Run
from tests.support.servers import Server

TEXT = {"type": "object", "properties": {"text": {"type": "string"}, "topic": {"type": "string"}}}


@pytest.fixture(autouse=True)
def _no_waiting(no_backoff, monkeypatch):
    monkeypatch.setattr("agents_app.approvals.inbox_items.UNDO_SECONDS", 0)


@pytest.fixture
def tool_server():
    with Server({"id": "p1"}) as server:
        yield server


@pytest.fixture
def add_tool(api, agent, tool_server):
    """Gives the agent a tool on `tool_server`, at a path of the tool's name. It reads, unless told."""

    def add_tool(name="publish", **options):
        defaults = {"description": "Publish a post.", "parameters": TEXT, "url": f"{tool_server.url}/{name}"}
        tool = api.post("/tools", name=name, **(defaults | {"mutating": False} | options))
        api.patch("/agents/writer", tools=[*api.get("/agents/writer")["tools"], name])
        return tool

    return add_tool


@pytest.fixture
def hold_of(api):
    def hold_of(run):
        assert run["status"] == "waiting", run
        [hold] = api.items(f"/holds?run={run['id']}")
        return hold

    return hold_of


@pytest.fixture
def finish(api):
    """Does the workers' part, and returns the trial."""

    def finish(trial):
        for run in Run.everything.filter(status="queued").order_by("pk"):
            execute(run.pk)
        conclude_finished()
        replay_waiting()
        return api.get(f"/trials/{trial['id']}")

    return finish


@pytest.fixture
def pairs_of(api):
    return lambda trial: api.items(f"/comparisons/{trial['comparisons'][0]['id']}/pairs")


@pytest.fixture
def steps_of(api):
    return lambda run: api.items(f"/runs/{run['id']}/steps")


@pytest.fixture
def failures_of(api):
    """The names of the findings that failed, for each attempt."""
    return lambda run: [
        [finding["name"] for finding in attempt["findings"] if not finding["passed"]]
        for attempt in api.items(f"/runs/{run['id']}/attempts")
    ]


@pytest.fixture
def on_record(api, pages, caplog):
    """Everything that Thrice stores, shows or logs about a run."""

    def on_record(run):
        stored = [list(model.objects.values()) for model in apps.get_models()]
        shown = [pages.read(path) for path in (f"/runs/{run['id']}", "/tools", "/people/audit")]
        return repr([stored, shown, caplog.text])

    return on_record
