import pytest

from agents_app.executor import leases
from agents_app.executor.loop import execute
from agents_app.panels import sweeper
from tests.support.panels import CALM, Members


@pytest.fixture
def members(model):
    model.default = scripts = Members()
    return scripts


@pytest.fixture
def add_panel(api, provider, members):
    """Seats one agent for each script, named a, b, c and so on."""

    def add_panel(*scripts, slug="board", **options):
        names = list("abcdefghij"[: len(scripts)])
        for name, script in zip(names, scripts, strict=True):
            if name not in members.scripts:
                api.post("/agents", slug=name, provider="loopback", instructions=members.instructions(name))
            members.scripts[name] = script
        return api.post("/panels", slug=slug, members=names, **options)

    return add_panel


@pytest.fixture
def work():
    """Does what workers would, until nothing is due. The agents in `skip` never get a worker."""

    def work(skip=()):
        sweeper.sweep()
        while due := list(leases.due().exclude(agent__slug__in=skip).order_by("pk")):
            for execution in due:
                execute(execution.pk)
            sweeper.sweep()

    return work


@pytest.fixture
def decide(api, work):
    def decide(question="Refund order 7?", options=("yes", "no"), panel="board", skip=(), seed=CALM, **more):
        asked = api.post(f"/panels/{panel}/decisions", question=question, options=options, seed=seed, **more)
        work(skip)
        return api.get(f"/decisions/{asked['id']}")

    return decide
