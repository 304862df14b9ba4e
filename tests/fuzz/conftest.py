import pytest

from tests.fuzz.mutations import Fuzzer
from tests.fuzz.offline import cut_off


@pytest.fixture
def fuzzer(db, monkeypatch):
    cut_off(monkeypatch.setattr)
    return Fuzzer()
