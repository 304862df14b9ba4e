"""What a panel remembers: a situation, an action, and how that turned out."""

from collections.abc import Mapping
from datetime import datetime
from functools import reduce
from heapq import nlargest
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from agents_app.models import Experience, Panel, PanelDecision
from agents_app.panels import selectors
from agents_app.panels.protocols import learning, votes
from rules_app.language import words
from runs_app.runs.records import task_key_for
from thrice.core import audit, clock
from thrice.core.roles import Actor, Right
from thrice.core.search import matching
from thrice.core.text import fingerprint, shorten

CAP = 10_000
SHOWN = 3
# An experience is shown while its strength is at least 0.25: two half-lives, if it was seen once.
_STRONG_FOR = 2 * learning.HALF_LIFE
_SIMILAR = 0.3
_LONGEST_SITUATION = 1000
# How many outcomes an experience keeps. An older one's part in the average would be under a millionth.
_HISTORY = 50


def find(panel: Panel, q: str = "") -> QuerySet[Experience]:
    return matching(panel.experiences.defer("terms"), q, "situation", "action").order_by("-full_at", "-pk")


def recall(panel: Panel, question: str) -> list[dict[str, Any]]:
    """The strong experiences that share most words with the question; among equals, the strongest."""
    wanted = words.terms(shorten(question, _LONGEST_SITUATION))
    strong = find(panel).filter(full_at__gte=clock.now() - _STRONG_FOR).values_list("pk", "terms")
    scored = [(pk, words.overlap(wanted, frozenset(terms.split()))) for pk, terms in strong]
    best = [pk for pk, score in nlargest(SHOWN, scored, key=lambda each: each[1]) if score >= _SIMILAR]
    found = Experience.objects.filter(pk__in=best).values("id", "situation", "action", "outcome")
    return sorted(map(dict, found), key=lambda each: best.index(each["id"]))


def remember(decision: PanelDecision, outcomes: Mapping[str, float]) -> None:
    """Stores how well each answer did, replacing what this decision taught before. Hold the panel's lock."""
    panel, situation = decision.panel, shorten(decision.question, _LONGEST_SITUATION)
    situation_key = task_key_for(decision.question)
    known = {each.action_key: each for each in panel.experiences.filter(situation_key=situation_key)}
    for experience in known.values():
        kept = [entry for entry in experience.history if entry[0] != decision.pk]
        experience.times -= len(experience.history) - len(kept)
        experience.history = kept
    for action, outcome in outcomes.items():
        action_key = fingerprint(votes.key(action))
        new = Experience(panel=panel, situation=situation, situation_key=situation_key, action=action)
        new.action_key, new.terms = action_key, " ".join(sorted(words.terms(situation)))
        experience = known.setdefault(action_key, new)
        entry = [decision.pk, outcome, clock.now().isoformat()]
        experience.history = [*experience.history, entry][-_HISTORY:]
        experience.times += 1
    for experience in known.values():
        _store(experience)
    if (count := panel.experiences.count()) > CAP:
        weakest = panel.experiences.order_by("full_at", "pk").values("pk")[: count // 5]
        Experience.objects.filter(pk__in=weakest).delete()


@transaction.atomic
def remove(actor: Actor, experience: Experience) -> None:
    actor.require(Right.CURATE)
    panel = selectors.lock_panel(experience.panel_id)
    if Experience.objects.filter(pk=experience.pk).delete()[0]:
        audit.record(
            actor, "experience.removed", panel, situation=experience.situation, answer=experience.action
        )


def _store(experience: Experience) -> None:
    if not experience.history:
        experience.delete()
        return
    _, outcomes, moments = zip(*experience.history, strict=True)
    experience.outcome = reduce(learning.average_after, outcomes)
    experience.full_at = reduce(learning.strengthened, map(datetime.fromisoformat, moments))
    experience.save()
