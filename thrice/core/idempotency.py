"""Makes a write safe to send twice, by committing its answer together with its effects."""

from collections.abc import Callable
from typing import Any

from django.db import IntegrityError, transaction
from django.http import HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.utils.crypto import salted_hmac

from thrice.core.errors import Invalid
from thrice.core.models import AnsweredRequest
from thrice.core.roles import Actor
from thrice.core.text import fingerprint

REPLAYED = "Idempotent-Replayed"


class KeyReused(Invalid):
    pass


def once(
    actor: Actor,
    key: str,
    content: Any,
    write: Callable[[], HttpResponseBase],
    remember: Callable[[Any], str | None],
) -> HttpResponseBase:
    """Runs `write`, unless this actor has used the key before; then it gets the first answer again.

    `remember` gives the part of an answer to keep, or None for a refusal, which leaves the key unused.
    A second request that arrives meanwhile waits on the key's unique index until the first commits.
    """
    # Keyed, because the content can include a password.
    seen = salted_hmac("idempotency", fingerprint(content), algorithm="sha256").hexdigest()
    request = AnsweredRequest(key=fingerprint(actor.key, key), fingerprint=seen)
    with transaction.atomic():
        try:
            with transaction.atomic():
                request.save(force_insert=True)
        except IntegrityError:
            return _replay(AnsweredRequest.objects.get(key=request.key), seen)
        response = write()
        answer = remember(response)
        if answer is None:
            transaction.set_rollback(True)
        else:
            request.status, request.answer = response.status_code, answer
            request.save(update_fields=["status", "answer"])
        return response


def _replay(first: AnsweredRequest, seen: str) -> HttpResponse:
    if first.fingerprint != seen:
        raise KeyReused("This Idempotency-Key was already used for a different request. Use a new key.")
    if first.status == HttpResponseRedirect.status_code:
        return HttpResponseRedirect(first.answer, headers={REPLAYED: "true"})
    return HttpResponse(first.answer, "application/json", first.status, headers={REPLAYED: "true"})
