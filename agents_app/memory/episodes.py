"""Episodic memory: the few reflections that an attempt is reminded of."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from itertools import islice

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Left

from agents_app.memory import copies
from agents_app.models import Agent
from rules_app.language.ngrams import similarity
from rules_app.models import Pattern
from runs_app.models import Reflection, Run
from thrice.core import clock
from thrice.core.text import shorten

CONSIDERED = 500
_SIMILAR_TASK = 0.4
_SAME_LESSON = 0.7
_LONGEST = 1200


def recall(agent: Agent, run: Run) -> list[Reflection]:
    """The agent's own recent reflections on the most similar tasks."""
    if not (agent.reflection and agent.memory_size and Reflection.objects.filter(agent=agent.slug).exists()):
        return []
    recent = (
        standing(agent)
        .annotate(task=Left("run__task", 2000), task_key=Left("run__task_key", 200))
        .order_by("-pk")[:CONSIDERED]
    )
    scored = [
        (1.0 if past.task_key == run.task_key else similarity(run.task, past.task), past) for past in recent
    ]
    similar = [past for score, past in sorted(scored, key=lambda pair: -pair[0]) if score >= _SIMILAR_TASK]
    turned_down = copies.turned_down(agent.slug) if similar else []
    fresh = (past for past in _distinct(similar) if not _repeats_a_rule(past, turned_down))
    return list(islice(fresh, agent.memory_size))


def standing(agent: Agent) -> QuerySet[Reflection]:
    """Those not expired or merged. A merged one returns once its replacement cannot be recalled."""
    found = recallable(agent)
    spoken_for = Exists(found.filter(pk=OuterRef("forgotten__merged_into")))
    return found.filter(Q(forgotten=None) | Q(~spoken_for, forgotten__merged_into__isnull=False))


def recallable(agent: Agent) -> QuerySet[Reflection]:
    return (
        Reflection.objects.filter(
            agent=agent.slug,
            empty_advice=False,
            written_later=False,
            created_at__gte=clock.now() - timedelta(days=agent.memory_days),
            # Text from outside reaches an agent only as an approved rule.
            run__source=Run.Source.EXECUTED,
            run__scripted=agent.provider.scripted,
        )
        # An approved lesson reaches the agent as a rule, and a rejected one must not reach it at all.
        .exclude(evidence__pattern__status__in=[Pattern.Status.APPROVED, Pattern.Status.REJECTED])
        # A person has overruled the failure that it explains.
        .exclude(run__verdict=True, attempt=F("run__attempt_count"))
    )


def reminders(agent: Agent, written: Sequence[Reflection], recalled: Sequence[Reflection]) -> dict[str, str]:
    """Texts for the prompt. The run's own reflections come first for the room that there is."""
    own = list(reversed(written)) if agent.reflection else []
    kept = list(islice(_distinct([*own, *recalled]), max(agent.memory_size, 1)))
    return {
        "memories": _listed(
            "# From your earlier work on similar tasks\nThe rules outrank these notes.",
            [past for past in kept if past not in own],
        ),
        "reflections": _listed(
            "# Your earlier attempts at this task failed\nStart afresh, and apply what you learned:",
            [past for past in reversed(kept) if past in own],
        ),
    }


def _distinct(reflections: Iterable[Reflection]) -> Iterable[Reflection]:
    seen: list[str] = []
    for reflection in reflections:
        if all(similarity(reflection.lesson, lesson) < _SAME_LESSON for lesson in seen):
            seen.append(reflection.lesson)
            yield reflection


def _repeats_a_rule(reflection: Reflection, turned_down: Sequence[copies.Original]) -> bool:
    """Compares the texts, since a new reflection may not have been linked to its pattern yet."""
    originals = [*copies.given_to(reflection.run), *turned_down]
    return bool(copies.copied(f"{reflection.lesson}\n{reflection.text}", originals))


def _listed(heading: str, reflections: Sequence[Reflection]) -> str:
    return (
        "\n".join([heading, *(f"- {shorten(past.text, _LONGEST)}" for past in reflections)])
        if reflections
        else ""
    )
