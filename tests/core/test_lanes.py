import threading

import pytest

from tests.support.stack import eventually
from thrice.core import lanes


@pytest.fixture
def gate():
    gate = threading.Event()
    yield gate
    gate.set()


def test_a_job_that_hangs_gathers_no_copies_and_is_done_once_more(gate):
    begun = []
    lane = lanes.Lane(lambda: begun.append(1) or gate.wait(60))
    for _ in range(100):
        lane.offer()
    gate.set()
    lane.join()
    assert len(begun) == 2


def test_groups_that_hang_leave_room_for_the_next(gate):
    begun = []

    def work(address, number):
        begun.append(address)
        if address != "healthy":
            gate.wait(60)

    lane = lanes.Lane(work, threads=16, group=lambda address, number: address)
    for address in [*"abcde", "healthy"]:
        for number in range(20):
            lane.offer(address, number)
    eventually(lambda: len(begun) == 35)
    assert [begun.count(address) for address in [*"abcde", "healthy"]] == [4, 4, 4, 2, 1, 20]
    assert lane.backed_up() == [*"abcde"]
    gate.set()
    lane.join()
    assert len(begun) == 120


def test_a_job_that_fails_is_logged_and_frees_its_thread(caplog):
    done = []
    lane = lanes.Lane(lambda number: done.append(1 / number))
    for number in (0, 1):
        lane.offer(number)
    lane.join()
    assert (done, "ZeroDivisionError" in caplog.text) == ([1], True)
