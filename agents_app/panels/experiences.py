"""What a panel remembers: a situation, an action, and how that turned out."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import reduce
from heapq import nlargest
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from agents_app.agents import sharing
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
_CONSIDERED = 30
# An experience is shown while its strength is at least 0.25: two half-lives, if it was seen once.
_STRONG_FOR = 2 * learning.HALF_LIFE
_SIMILAR = 0.3
_LONGEST_SITUATION = 1000
# How many outcomes an experience keeps. An older one's part in the average would be under a millionth.
_HISTORY = 50


def find(panel: Panel, q: str = "") -> QuerySet[Experience]:
    return matching(panel.experiences.defer("terms"), q, "situation", "action").order_by("-full_at", "-pk")


def recall(panel: Panel, question: str, options: Sequence[str]) -> list[dict[str, Any]]:
    """The strong experiences that share most words with the question; among equals, the strongest.

    One that may not be quoted comes with no `situation`, and only if its answer is among the options.
    """
    wanted = words.terms(shorten(question, _LONGEST_SITUATION))
    strong = find(panel).filter(full_at__gte=clock.now() - _STRONG_FOR).values_list("pk", "terms")
    scored = [(pk, words.overlap(wanted, frozenset(terms.split()))) for pk, terms in strong]
    best = [pk for pk, score in nlargest(_CONSIDERED, scored, key=lambda each: each[1]) if score >= _SIMILAR]
    found = sorted(find(panel).filter(pk__in=best), key=lambda each: best.index(each.pk))
    shared, asked = _shared(panel, found), task_key_for(question)
    offered = {votes.key(option): option for option in options}
    shown = []
    for each in found:
        if each in shared or each.situation_key == asked:
            situation, action = each.situation, each.action
        else:
            situation, action = "", offered.get(votes.key(each.action), "")
        if action:
            shown.append({"id": each.pk, "situation": situation, "action": action, "outcome": each.outcome})
    return shown[:SHOWN]


def shares(panel: Panel) -> bool:
    """Members read each other's reasons, so a panel shares between tasks only if all of them do."""
    return not panel.seats.exclude(position=None).exclude(agent__slug__in=sharing.slugs()).exists()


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
        new.action_key, new.terms = action_key, _terms_of(situation)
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
        audit.record(actor, "experience.removed", panel, experience=experience.pk)


def texts_changed(ids: Collection[int]) -> None:
    """Call it when situations have lost words, whose stems no search for those words would find."""
    for pk, situation in Experience.objects.filter(pk__in=ids).values_list("pk", "situation"):
        Experience.objects.filter(pk=pk).update(terms=_terms_of(situation))


def _terms_of(situation: str) -> str:
    return " ".join(sorted(words.terms(situation)))


def _shared(panel: Panel, found: Sequence[Experience]) -> list[Experience]:
    """Those that any task may read. If one holds an agent's judged work, that agent must share too."""
    if not (found and shares(panel)):
        return []
    judged = panel.decisions.filter(pk__in=[each.last_decision for each in found], run__isnull=False)
    private = set(judged.exclude(run__agent__in=sharing.slugs()).values_list("pk", flat=True))
    return [each for each in found if each.last_decision not in private]


def _store(experience: Experience) -> None:
    if not experience.history:
        experience.delete()
        return
    _, outcomes, moments = zip(*experience.history, strict=True)
    experience.outcome = reduce(learning.average_after, outcomes)
    experience.full_at = reduce(learning.strengthened, map(datetime.fromisoformat, moments))
    experience.save()
