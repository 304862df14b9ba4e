"""Runs that happened elsewhere get their receipts, and are held to the checks of the rules they read.

Checks an outside agent's draft against the rules that are active now. Nothing is stored.
"""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import F

from agents_app.external import handouts
from agents_app.models import Handout
from rules_app.checks import services as checks
from rules_app.models import Receipt
from runs_app.ingest import services as ingest
from runs_app.models import Run
from thrice.core.errors import Invalid
from thrice.core.fields import parse_tags
from thrice.core.roles import Actor
from thrice.core.text import checked_slug


@transaction.atomic
def report(actor: Actor, agent: str, *, receipt: str = "", tags: Sequence[str] = (), **fields: Any) -> Run:
    """A run also carries the tags that its context was fetched with."""
    actor.require_agent(agent)
    handout = handouts.find(checked_slug(agent), receipt) if receipt else None
    run = ingest.report(actor, agent=agent, tags=[*tags, *(handout.tags if handout else ())], **fields)
    if handout:
        handouts.issue_receipt(run, handout)
    return checks.score(run)


def take_in(runs: Sequence[Run]) -> None:
    """Runs from traces. One whose receipt id is unknown is kept, and says so."""
    named = {run: key for run in runs if isinstance(key := run.extra.get(ingest.RECEIPT), str)}
    found = Handout.objects.in_bulk(set(named.values()))
    receipts = Receipt.objects.filter(run__in=named)
    # A later span can show that the run was another agent's.
    receipts.exclude(agent=F("run__agent")).delete()
    issued = set(receipts.values_list("run", flat=True))
    for run, key in named.items():
        handout = found.get(key)
        if handout is None or handout.agent != run.agent:
            _note(run, "thrice.receipt was not used", handouts.unknown(run.agent))
            continue
        _add_tags(run, handout.tags)
        if run.pk not in issued:
            handouts.issue_receipt(run, handout)
    checks.score_later(runs)


def _add_tags(run: Run, tags: list[str]) -> None:
    if set(tags) <= set(run.tags):
        return
    try:
        run.tags = parse_tags([*run.tags, *tags])
    except Invalid as error:
        _note(run, "The context's tags were not used", error.message)
    else:
        run.save(update_fields=["tags"])


def _note(run: Run, what: str, why: str) -> None:
    run.extra[what] = why
    run.save(update_fields=["extra"])
