import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, is_hypothesis_test
from hypothesis import settings as hypothesis
from hypothesis.internal.conjecture import providers

from agents_app.executor.loop import execute
from rules_app.patterns.curator import Curator
from tests.support import demo, kinds
from tests.support.clients import Api, Pages
from tests.support.servers import ModelServer
from tests.support.stack import Stack

hypothesis.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers(config):
    """None with `-s`, since what workers print is lost."""
    cores = yield
    return 0 if config.getoption("capture") == "no" else cores


def pytest_itemcollected(item):
    kinds.mark(item)


def pytest_collection_finish(session):
    if any(is_hypothesis_test(item.obj) for item in session.items):
        # Hypothesis draws on the literals of the modules imported so far. Left to grow, they would make a
        # test's examples depend on which tests its worker happened to run before it.
        literals = providers._get_local_constants()
        providers._get_local_constants = lambda: literals
    # What is loaded by now stays, so no search for garbage need go through it again.
    gc.freeze()


@pytest.fixture
def api(db):
    return Api("admin")


@pytest.fixture
def pages(db):
    return Pages("admin")


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr("thrice.llm.calls.backoff", lambda attempt: 0)


@pytest.fixture
def provider(api, model):
    return api.post(
        "/providers", name="loopback", kind="openai", base_url=f"{model.url}/v1", model="test-model"
    )


@pytest.fixture
def review_model(api, provider):
    """The provider, chosen for every agent."""
    api.put("/review-model", model="provider:loopback")
    return provider


@pytest.fixture
def agent(api, provider):
    return api.post("/agents", slug="writer", provider="loopback", instructions="You write posts.")


@pytest.fixture
def carry_on(api):
    """Does what a worker would do with a queued run, and returns the run."""

    def carry_on(run):
        execute(run["id"])
        return api.get(f"/runs/{run['id']}")

    return carry_on


@pytest.fixture
def run_task(api, agent, carry_on):
    def run_task(task="Write a post.", **options):
        return carry_on(api.post("/runs", **{"agent": "writer", "task": task, **options}))

    return run_task


@pytest.fixture
def report(api):
    def report(task="Write a post.", **fields):
        return api.post("/runs/report", **{"agent": "writer", "task": task, "output": "A post.", **fields})

    return report


@pytest.fixture
def group(api):
    """Does the worker's grouping, and returns the patterns, oldest first."""
    curator = Curator()

    def group():
        curator.catch_up()
        return api.items("/patterns?limit=500")[::-1]

    return group


@pytest.fixture
def stack(tmp_path):
    with Stack(tmp_path) as stack:
        yield stack


@pytest.fixture(scope="session")
def samples():
    if not os.environ.get("THRICE_SAMPLES"):
        pytest.skip("THRICE_SAMPLES names no folder of sample data.")
    return Path(os.environ["THRICE_SAMPLES"]).resolve()


@pytest.fixture(scope="session")
def demo_backup(request, tmp_path_factory):
    """Shared by the whole run, so leave the file as it is."""
    own = tmp_path_factory.getbasetemp()
    return demo.built_in((own.parent if hasattr(request.config, "workerinput") else own) / "shared-demo")


@pytest.fixture
def demo_workspace(db, demo_backup, tmp_path):
    """The demo in the test's database. Name it before `api` and `pages`, whose rows it would replace."""
    demo.load(demo_backup, tmp_path)
