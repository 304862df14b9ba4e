from queue import Empty

import pytest
from django.db import transaction
from kombu import Connection

from tests.support.threads import together
from thrice.core.models import QueueMessage, Setting
from thrice.core.queue import Transport, wake

pytestmark = pytest.mark.django_db(transaction=True)


def put(name, *bodies):
    with Connection(transport=Transport) as broker, broker.SimpleQueue(name) as queue:
        for body in bodies:
            queue.put(body)


def drain(name):
    taken = []
    with Connection(transport=Transport) as broker, broker.SimpleQueue(name, no_ack=True) as queue:
        while True:
            try:
                taken.append(queue.get_nowait().payload)
            except Empty:
                return taken


def test_messages_come_out_in_order_from_their_own_queue():
    put("a", [1], ["日本\x00"], [3])
    put("b", [4])
    assert drain("a") == [[1], ["日本\x00"], [3]]
    assert drain("b") == [[4]]


def test_competing_consumers_take_each_message_once():
    put("a", *([number] for number in range(120)))
    taken = together(drain, [("a",)] * 4)
    assert sorted(number for share in taken for [number] in share) == list(range(120))


def test_a_worker_is_woken_only_by_a_commit():
    with transaction.atomic():
        wake("core.tidy")
        transaction.set_rollback(True)
    with transaction.atomic():
        wake("core.tidy")
        assert not QueueMessage.objects.exists()
    assert "core.tidy" in QueueMessage.objects.get().payload


def test_a_transaction_sends_a_task_without_arguments_once():
    for sent in (3, 6):
        with transaction.atomic():
            for number in (1, 2):
                wake("core.tidy")
                wake("agents.execute", number)
        assert QueueMessage.objects.count() == sent


def test_a_broker_that_is_down_does_not_fail_the_write(monkeypatch, caplog):
    def down(*_):
        raise ConnectionError("The broker is down.")

    monkeypatch.setattr("thrice.celery.app.send_task", down)
    with transaction.atomic():
        Setting.objects.create(name="kept", value=1)
        wake("core.tidy")
    assert Setting.objects.filter(name="kept").exists()
    assert "it will be swept up" in caplog.text
