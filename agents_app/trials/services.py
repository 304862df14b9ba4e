"""Starts, cancels and concludes trials. Their runs are ordinary runs, kept apart."""

import logging

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from agents_app.agents import pauses
from agents_app.executor import services as executor
from agents_app.executor import transitions
from agents_app.models import Agent
from agents_app.trials.plans import Plan
from agents_app.trials.replay import services as replays
from agents_app.trials.replay.plans import Replay
from rules_app.checks import judge
from rules_app.checks import selectors as check_selectors
from rules_app.models import Comparison, Preference, Trial, TrialRun, TrialTask
from rules_app.trials import results
from rules_app.trials import services as trials
from rules_app.trials.results import Pair
from runs_app.images import prompts
from runs_app.models import UNFINISHED, Run, Status
from thrice.core import audit, locks, processes, set_aside
from thrice.core.errors import Conflict, Forbidden
from thrice.core.models import Loop
from thrice.core.roles import Actor, Right
from thrice.llm import calls
from thrice.llm.chat import Busy, Message, ModelFault, ModelRequest

logger = logging.getLogger(__name__)


def why_not(actor: Actor, plan: Plan | Replay) -> str:
    """Only an admin may send one agent's tasks to another agent's model."""
    if actor.may(Right.ADMINISTER) or isinstance(plan, Replay):
        return ""
    sources = Run.everything.filter(pk__in=[task.source_run_id for task in plan.tasks if task.source_run_id])
    others = sorted(set(sources.exclude(agent=plan.agent.slug).values_list("agent", flat=True)))
    if not others:
        return ""
    return (
        f"This suite has tasks from runs of {', '.join(others)}. Only an admin can send those to "
        f"{plan.agent}’s model. Choose other tasks, or ask an admin to start the trial."
    )


@transaction.atomic
def start(actor: Actor, plan: Plan | Replay) -> Trial:
    actor.require(Right.TRY)
    if isinstance(plan, Replay):
        return replays.start(actor, plan)
    if problem := why_not(actor, plan):
        raise Forbidden(problem)
    trial = plan.variant.trial
    trial.agent, trial.created_by = plan.agent.slug, actor.name
    trial.scripted |= plan.agent.provider.scripted
    trial.save()
    for task in plan.tasks:
        task.trial = trial
    for comparison in plan.comparisons:
        comparison.trial = trial
    TrialTask.objects.bulk_create(plan.tasks)
    Comparison.objects.bulk_create(plan.comparisons)
    # The arms of a task are queued together, so that a change in the model over time falls on both.
    queued = [
        Run(
            source=Run.Source.TRIAL,
            agent=trial.agent,
            messages=[*({"role": "system", "content": text} for text in arm.system), *arm.task.messages],
            **{name: getattr(arm.task, name) for name in ("task", "task_key", "tags", "expected")},
        )
        for arm in plan.arms
    ]
    executor.enqueue(actor, queued)
    TrialRun.objects.bulk_create(
        TrialRun(run=run, task=arm.task, arm=arm.name, checks=[rule.stored() for rule in arm.checks])
        for run, arm in zip(queued, plan.arms, strict=True)
    )
    audit.record(actor, "trial.started", trial, agent=trial.agent, runs=len(queued))
    return trial


@transaction.atomic
def cancel(actor: Actor, trial: Trial) -> Trial:
    actor.require(Right.TRY)
    trial = Trial.objects.select_for_update().get(pk=trial.pk)
    if trial.ended_at and not trial.cancelled:
        raise Conflict("This trial has already ended.")
    if not trial.cancelled:
        for pk in runs_of(trial).filter(status__in=UNFINISHED).order_by("pk").values_list("pk", flat=True):
            if not transitions.lock(pk).finished:
                transitions.end(pk, Status.CANCELLED, f"{actor.name} cancelled the trial.")
        Trial.objects.filter(pk=trial.pk).update(cancelled=True)
        trials.conclude(trial)
        audit.record(actor, "trial.cancelled", trial)
    return Trial.objects.get(pk=trial.pk)


def runs_of(trial: Trial) -> QuerySet[Run]:
    return Run.everything.filter(trial_run__task__trial=trial)


def progress(trial: Trial) -> dict[str, int]:
    if trial.replays:
        return {"runs": 2 * trial.tasks.count(), "finished": runs_of(trial).count()}
    return runs_of(trial).aggregate(runs=Count("pk"), finished=Count("pk", filter=~Q(status__in=UNFINISHED)))


def conclude_finished() -> None:
    unfinished = TrialRun.objects.filter(task__trial=OuterRef("pk"), run__status__in=UNFINISHED)
    over = Trial.objects.filter(~Exists(unfinished), ended_at=None).exclude(kind=Trial.Kind.REPLAY)
    for trial in set_aside.skip(Loop.TRIALS, over).order_by("pk"):
        with locks.kept_alive(f"trial:{trial.pk}") as renew:
            if renew:
                with set_aside.on_error(Loop.TRIALS, Trial, trial.pk):
                    if _judge_pairs(trial):
                        trials.conclude(trial)


def _judge_pairs(trial: Trial) -> bool:
    """False if it must wait. A judge that cannot be reached counts as having no preference."""
    agent = Agent.objects.select_related("provider").get(slug=trial.agent)
    for result in (result for result in results.results_of(trial) if result.comparison.question):
        for pair in result.scored:
            preference, _ = Preference.objects.get_or_create(comparison=result.comparison, task=pair.task)
            while len(preference.judged) < 2:
                cancelled = Trial.objects.filter(pk=trial.pk, cancelled=True).exists()
                if cancelled or processes.stopping.is_set() or pauses.is_paused(agent):
                    return False
                try:
                    preference.judged.append(
                        _ask(agent, result.comparison.question, pair, swapped=bool(preference.judged))
                    )
                except Busy:
                    return False
                except ModelFault:
                    logger.warning("The judge of trial %s gave no answer on task %s", trial.pk, pair.task.pk)
                    preference.judged.append(None)
                preference.save(update_fields=["judged"])
    return True


def _ask(agent: Agent, question: str, pair: Pair, *, swapped: bool) -> int | None:
    work = check_selectors.work_of([pair.with_it.run, pair.without.run], [])
    shown = ["\n".join([*each.images, str(each) if each.calls else each.answer]) for each in work.values()]
    shown = shown[::-1] if swapped else shown
    asking = [Message("user", judge.pair_question(question, pair.task.task, *shown))]
    reply = calls.complete(agent.provider, ModelRequest(prompts.attach(list(work), asking), "evaluate"))
    preferred = None if reply.unseen and judge.needed_sight(reply.text) else judge.read_pair(reply.text)
    return -preferred if preferred and swapped else preferred
