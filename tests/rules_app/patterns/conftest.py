import pytest

from rules_app.language.embedding_models import DEFAULT_MODEL
from rules_app.patterns.curator import Curator
from rules_app.patterns.selectors import FALLBACK_NOTE
from tests.rules_app.language.scoring import MODEL_CACHE
from thrice.core import workspace


@pytest.fixture
def by_meaning(db, settings, tmp_path):
    """Does the worker's grouping with the default embedding model."""
    MODEL_CACHE.mkdir(exist_ok=True)
    (tmp_path / "models").symlink_to(MODEL_CACHE)
    settings.THRICE_HOME = tmp_path
    curator = Curator(DEFAULT_MODEL)

    def catch_up():
        curator.catch_up()
        if why := workspace.get(FALLBACK_NOTE):
            pytest.skip(why)

    return catch_up


@pytest.fixture
def in_full(api):
    """All patterns with their evidence, oldest first."""
    return lambda: [api.get(f"/patterns/{each['id']}") for each in api.items("/patterns?limit=500")[::-1]]


@pytest.fixture
def curate(by_meaning, in_full):
    return lambda: by_meaning() or in_full()


@pytest.fixture
def correct(api, report):
    """Saves a note on each of these tasks, and returns the last correction."""

    def correct(note, keys, **fields):
        for key in keys:
            saved = api.post(f"/runs/{report(task_key=key)['id']}/corrections", note=note, **fields)
        return saved

    return correct
