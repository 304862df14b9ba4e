"""The nightly job. Each change is one entry in one transaction, so it can stop anywhere and start again."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from agents_app.memory import episodes, long_term, promotions
from agents_app.models import Agent, Forgotten, Night
from rules_app.language.ngrams import similarity
from rules_app.rules import pruning
from runs_app.models import Reflection, Run
from thrice.core import audit, clock, locks, processes, set_aside
from thrice.core.fields import Head
from thrice.core.models import Loop
from thrice.core.queue import wake
from thrice.core.roles import SYSTEM, Actor, Right

TASK = "memory.nightly"
HOUR = 3
# Recall goes by the task, so a lesson is merged only where the later one is recalled in its place.
_SAME_TASK = 0.7
# The counter of the night that a change adds to, and the change.
Change = tuple[str, Callable[[], object]]


@transaction.atomic
def request(actor: Actor) -> Night:
    """Has a worker do the job now, whether or not it has run today."""
    actor.require(Right.OPERATE)
    night, _ = Night.objects.update_or_create(day=clock.today(), defaults={"finished_at": None})
    audit.record(actor, "night.requested", night)
    wake(TASK)
    return night


def run_if_due() -> None:
    """Once a day, at the first tick after the hour, so that a night when Thrice was down is made up for."""
    today = Night.objects.filter(day=clock.today())
    if timezone.localtime(clock.now()).hour >= HOUR and not today.exists():
        Night.objects.bulk_create([Night(day=clock.today())], ignore_conflicts=True)
    if not (today.filter(finished_at=None).exists() or _to_try_again()):
        return
    with locks.kept_alive(TASK) as renew:
        if renew and (night := today.filter(finished_at=None).first()):
            _work(night, renew)
        elif renew and (night := Night.objects.order_by("day").last()):
            _tidy(_to_try_again(), night, renew)


def _to_try_again() -> QuerySet[Agent]:
    return Agent.objects.filter(pk__in=set_aside.due(Loop.MEMORY, Agent))


def _tidy(agents: QuerySet[Agent], night: Night, renew: Callable[[], bool]) -> bool:
    """False if it was told to stop. A step that raises sets its agent aside, and the other steps go on."""
    for agent in agents.select_related("provider").order_by("pk"):
        steps = [_expiries, _merges, _promotions]
        for changes in steps.copy():
            with set_aside.catching(Loop.MEMORY, Agent, agent.pk):
                for counter, change in changes(agent):
                    with transaction.atomic():
                        if processes.stopping.is_set() or not renew():
                            return False
                        change()
                        Night.objects.filter(pk=night.pk).update(**{counter: F(counter) + 1})
                steps.remove(changes)
        if not steps:
            set_aside.release(Loop.MEMORY, Agent, [agent.pk])
    return True


def _work(night: Night, renew: Callable[[], bool]) -> None:
    # The night waits for an agent's second try, at the next tick, and for no later one.
    if not _tidy(Agent.objects.all(), night, renew) or _to_try_again():
        return
    row = Night.objects.filter(pk=night.pk)
    found = sorted(pruning.candidates().values_list("pk", flat=True))
    last = Night.objects.filter(day__lt=night.day).exclude(finished_at=None).order_by("day").last()
    new = sorted(set(found) - set(last.prune_candidates if last else []))
    with transaction.atomic():
        if renew():
            row.update(prune_candidates=found, new_prune_candidates=new, finished_at=clock.now())
            done = row.values("proposed", "merged", "expired").get()
            audit.record(SYSTEM, "night.finished", night, **done, prune_candidates=len(found))


def _expiries(agent: Agent) -> Iterator[Change]:
    old = Reflection.objects.filter(
        agent=agent.slug,
        run__source=Run.Source.EXECUTED,
        forgotten=None,
        created_at__lt=clock.now() - timedelta(days=agent.memory_days),
    )
    for pk in list(old.order_by("pk").values_list("pk", flat=True)):
        yield "expired", partial(Forgotten.objects.create, reflection_id=pk)


def _merges(agent: Agent) -> Iterator[Change]:
    recallable = episodes.recallable(agent).filter(forgotten=None).annotate(task=Head("run__task", 2000))
    kept: list[tuple[Reflection, str]] = []
    for past in list(recallable.order_by("-pk")[: episodes.CONSIDERED]):
        twins = (
            later
            for later, task in kept
            if promotions.says_the_same(past.lesson, later.lesson)
            and similarity(past.task, task) >= _SAME_TASK
        )
        if twin := next(twins, None):
            yield "merged", partial(Forgotten.objects.create, reflection=past, merged_into=twin)
        else:
            kept.append((past, past.task))


def _promotions(agent: Agent) -> Iterator[Change]:
    for note, why in promotions.candidates(agent.slug):
        yield "proposed", partial(long_term.propose, note, why)
