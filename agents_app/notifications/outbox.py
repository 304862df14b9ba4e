"""The outbox: stores a message, and tries to send it until it arrives or its tries run out.

`webhooks` makes and sends the messages for agents' webhooks, and `services` those for people's channels.
"""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from agents_app.models import OutboxMessage
from thrice.core import clock, erasures, set_aside
from thrice.core.models import Loop

M = TypeVar("M", bound=OutboxMessage)
# Seconds before each further try.
DELAYS = (5, 30, 300, 1800, 7200, 21600)
# How long a receiver has to answer.
TIMEOUT_SECONDS = 15
_INTERNAL_ERROR = "Thrice hit an internal error; the log has the details."


def add(message: M) -> M:
    """Call it in the transaction that makes the change which the message reports."""
    message.due_at = Now()
    message.save()
    return message


def due(model: type[M]) -> QuerySet[M]:
    """A message whose error was counted as a try keeps to `DELAYS`, although it is set aside."""
    messages = model._default_manager.filter(due_at__lte=Now())
    return set_aside.skip(Loop.DELIVERIES, messages) | messages.filter(problem=_INTERNAL_ERROR)


def deliver(message: M, send: Callable[[M], str], *, claim_for: timedelta) -> str:
    """Makes one try, unless another process has. Like `send`, it returns what went wrong, if anything.

    The message is claimed by putting it off for `claim_for`, which must be longer than `send` can take.
    If this process dies meanwhile, the message falls due again.
    """
    with set_aside.catching(Loop.DELIVERIES, type(message), message.pk):
        return _try(message, send, claim_for)
    return _INTERNAL_ERROR


def _try(message: M, send: Callable[[M], str], claim_for: timedelta) -> str:
    model, earlier = type(message), message.tries
    unclaimed = due(model).filter(pk=message.pk, tries=earlier)
    with transaction.atomic():
        if not unclaimed.update(due_at=Now() + claim_for, tries=earlier + 1):
            return ""
        # An erasure may have changed or deleted it while earlier messages were being sent.
        message.refresh_from_db(fields=[each.name for each in model._meta.fields if not each.is_relation])
        watch = erasures.Watch()
    problem, began = _INTERNAL_ERROR, time.monotonic()
    with set_aside.catching(Loop.DELIVERIES, model, message.pk):
        problem = send(message)
    # Connecting is given less than the whole time-out.
    hung = bool(problem) and time.monotonic() - began >= TIMEOUT_SECONDS / 2
    again = problem and earlier < len(DELAYS)
    with transaction.atomic():
        if problem and watch.overtaken():
            # The receiver's answer may repeat what has been erased.
            problem = "It was not delivered."
        model._default_manager.filter(pk=message.pk, delivered_at=None).update(
            problem=problem,
            hung=hung,
            delivered_at=None if problem else clock.now(),
            due_at=Now() + timedelta(seconds=DELAYS[earlier]) if again else None,
            **({} if again else {message.quoting_field: ""}),
        )
    if problem != _INTERNAL_ERROR:
        set_aside.release(Loop.DELIVERIES, model, [message.pk])
    return problem
