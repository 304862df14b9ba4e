import threading
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from tests.support.threads import together
from thrice.core import locks
from thrice.core.locks import holding, kept_alive
from thrice.core.models import Lock, Setting


def test_a_lock_has_one_holder_until_it_is_released(db):
    with holding("job") as first, holding("job") as second, holding("other") as other:
        assert (first(), second, other()) == (True, None, True)
    with holding("job") as again:
        assert again()


def test_a_failed_job_releases_its_lock(db):
    with suppress(KeyError), holding("job"):
        raise KeyError
    with holding("job") as renew:
        assert renew()


def test_a_holder_that_was_replaced_can_neither_renew_nor_release(db):
    stalled = holding("job")
    renew_stalled = stalled.__enter__()
    Lock.objects.update(until=timezone.now() - timedelta(seconds=1))
    with holding("job") as renew:
        assert not renew_stalled()
        stalled.__exit__(None, None, None)
        assert renew()


def test_of_many_threads_one_gets_the_lock(transactional_db):
    all_tried = threading.Barrier(8)

    def attempt():
        with holding("job") as renew:
            all_tried.wait(30)
            return renew is not None

    assert sum(together(attempt, [()] * 8)) == 1


def test_a_lock_is_kept_alive_by_a_thread_that_ends_with_its_block(transactional_db, settings, monkeypatch):
    settings.THRICE_LEASE_SECONDS = 0.03
    renewing, block_ending, renewers = threading.Event(), threading.Event(), []

    @contextmanager
    def held(name, seconds):
        yield renew
        assert not renewers[0].is_alive()

    def renew():
        renewers.append(threading.current_thread())
        renewing.set()
        block_ending.wait(30)

    monkeypatch.setattr(locks, "holding", held)
    with kept_alive("job"):
        assert renewing.wait(30)
        block_ending.set()


def test_many_writing_threads_lose_nothing_and_survive_each_others_rollbacks(transactional_db):
    Setting.objects.create(name="count", value=0)

    def count():
        for turn in range(10):
            with transaction.atomic():
                row = Setting.objects.select_for_update().get(name="count")
                row.value += 1
                row.save()
                transaction.set_rollback(turn % 2 == 1)

    together(count, [()] * 12)
    assert Setting.objects.get(name="count").value == 60
