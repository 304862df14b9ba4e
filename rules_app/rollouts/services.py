"""Starts a rollout or changes its share, and notes for the inbox when its result is clear."""

import time

from django.db import transaction

from rules_app.models import Rollout, Rule
from rules_app.rollouts import selectors
from rules_app.rollouts.sides import ALL
from rules_app.rollouts.verdicts import UNCLEAR
from rules_app.rules import services as rules
from thrice.core import set_aside
from thrice.core.errors import Conflict
from thrice.core.models import Loop
from thrice.core.roles import Actor


@transaction.atomic
def roll_out(actor: Actor, rule: Rule, share: int, base_version: int | None = None) -> Rule:
    """Makes a draft or an active rule active for that percentage of tasks."""
    rule = Rule.objects.select_for_update(no_key=True).get(pk=rule.pk)
    if rule.status == Rule.Status.RETIRED:
        raise Conflict("This rule is retired. Restore it first.")
    action = "given to all" if share == ALL else "rolled out"
    return rules.edit_rule(actor, rule, base_version, action=action, status=Rule.Status.ACTIVE, share=share)


class VerdictLoop:
    """Rests after a long round, so that large rollouts take a hundredth of a core at most."""

    def __init__(self) -> None:
        self._rest_until = 0.0

    def tick(self) -> None:
        if time.monotonic() >= self._rest_until:
            before = time.thread_time()
            note_verdicts()
            self._rest_until = time.monotonic() + 100 * (time.thread_time() - before)


def note_verdicts() -> None:
    running = set_aside.skip(Loop.ROLLOUTS, Rollout.objects.filter(ended_at=None))
    for rollout in running.select_related("rule", "first"):
        with set_aside.on_error(Loop.ROLLOUTS, Rollout, rollout.pk):
            found = selectors.compare(rollout).verdict
            if (verdict := "" if found == UNCLEAR else found) != rollout.verdict:
                Rollout.objects.filter(pk=rollout.pk).update(verdict=verdict)
