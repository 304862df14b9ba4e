"""Starts a replay, and has a worker ask for its steps. Each reply is kept as a trial's run of one step."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from agents_app.agents import pauses
from agents_app.models import Agent
from agents_app.trials.replay import conversations, plans, prompts, scoring
from agents_app.trials.replay.conversations import Conversation
from agents_app.trials.replay.scoring import Score
from rules_app.checks import judge
from rules_app.checks import selectors as check_selectors
from rules_app.checks.kinds import Check
from rules_app.checks.material import Material
from rules_app.checks.work import ToolUse
from rules_app.delivery.selection import RuleSnapshot, Selection
from rules_app.models import WITH, WITHOUT, Example, RuleVersion, Trial, TrialRun, TrialTask
from rules_app.rules import examples
from rules_app.trials import services as trials
from rules_app.trials.results import NEXT_STEP, TOO_LONG
from runs_app.images import prompts as images
from runs_app.models import Attempt, Run, Status, Step
from thrice.core import audit, clock, locks, outbound, processes, set_aside
from thrice.core.errors import Invalid
from thrice.core.models import Loop
from thrice.core.queue import wake
from thrice.core.redaction import original
from thrice.core.roles import Actor
from thrice.core.text import parse_json
from thrice.llm import calls, history
from thrice.llm.chat import Busy, Message, ModelFault, ModelRequest, ModelSettings, Reply
from thrice.llm.models import Provider
from thrice.llm.replies import without_thinking

TASK = "agents.replays"
# One arm is asked of so many conversations in a row, so that a server can reuse the prompt that they share.
_TOGETHER = 20
# After so many faults of the provider's in a row, it is not asked again.
_MOST_FAULTS = 3
_LOOK_SECONDS = 2
_GONE = "The recorded step is no longer stored."


def start(actor: Actor, plan: plans.Replay) -> Trial:
    """Part of `trials.services.start`, and of its transaction."""
    trial = plan.trial
    trial.agent, trial.created_by = plan.agent.slug, actor.name
    trial.save()
    for task in plan.tasks:
        task.trial = trial
    TrialTask.objects.bulk_create(plan.tasks)
    plan.comparison.trial = trial
    plan.comparison.save()
    details = {"agent": trial.agent, "runs": 2 * len(plan.tasks), "provider": plan.provider.name}
    audit.record(actor, "trial.started", trial, **details)
    wake(TASK)
    return trial


def replay_waiting() -> None:
    due = Trial.objects.filter(Q(due_at=None) | Q(due_at__lte=Now()), kind=Trial.Kind.REPLAY, ended_at=None)
    for pk in set_aside.skip(Loop.TRIALS, due).order_by("pk").values_list("pk", flat=True):
        with locks.kept_alive(f"trial:{pk}") as renew:
            if renew and (trial := due.filter(pk=pk).first()):
                with suppress(outbound.Interrupted), set_aside.on_error(Loop.TRIALS, Trial, pk):
                    _Replayer(trial, renew).finish()


class _Replayer:
    """Works out what is left from what is stored, so carrying on after a crash is the same as starting."""

    def __init__(self, trial: Trial, renew: Callable[[], bool]) -> None:
        self._trial, self._change, self._renew = trial, trial.change, renew
        self._row = Trial.objects.filter(pk=trial.pk, ended_at=None)
        self._agent = Agent.objects.filter(slug=trial.agent).first() or Agent(slug=trial.agent)
        self._rule = RuleSnapshot.from_stored(original(self._change["rule"]))
        self._faults: list[ModelFault] = []
        self._looked = time.monotonic()
        versions = RuleVersion.objects.filter(rule=self._rule.id)
        shown = Example.objects.filter(Q(rule=self._rule.id) | Q(pk__in=self._change["examples"]))
        texts = [trial.title, *(text for each in versions for text in (each.text, each.full_text))]
        self._wording = prompts.Wording(self._change["delivered"], (*texts, *map(examples.as_shown, shown)))

    def finish(self) -> None:
        ids = list(self._trial.tasks.order_by("pk").values_list("pk", flat=True))
        try:
            for start in range(0, len(ids), _TOGETHER):
                some = TrialTask.objects.filter(pk__in=ids[start : start + _TOGETHER])
                self._replay(list(some.select_related("source_run").order_by("pk")))
        except Busy as busy:
            self._row.update(waiting=str(busy), due_at=Now() + timedelta(seconds=busy.seconds))
        else:
            trials.conclude(self._trial)

    def _replay(self, tasks: list[TrialTask]) -> None:
        for arm in (WITHOUT, WITH):
            for task in tasks:
                if not task.arms.filter(arm=arm).exists():
                    self._ask(task, arm)
                if task.scored_by != TrialTask.ScoredBy.JUDGE:
                    self._score(task)
        for task in tasks:
            self._score(task)

    def _ask(self, task: TrialTask, arm: str) -> None:
        self._carry_on()
        reply, problem, started = None, "", time.monotonic()
        other = task.arms.filter(run__status=Status.ERRORED).select_related("run").first()
        if other:
            problem = other.run.reason
        elif conversation := _conversation(task):
            try:
                reply = self._reply(task, conversation, arm)
            except ModelFault as fault:
                problem = f"{TOO_LONG if fault.too_long else 'The model gave no reply.'} {fault}"
        else:
            problem = _GONE
        with self._writing():
            _store(task, arm, reply, problem, time.monotonic() - started)

    def _reply(self, task: TrialTask, conversation: Conversation, arm: str) -> Reply:
        messages = prompts.without(conversation.messages, self._wording)
        if arm == WITH:
            messages = prompts.with_it(messages, self._wording, self._examples(task))
        offered = conversation.offered(self._change["tools"])
        # A recorded name may have a character that the APIs refuse.
        names = {history.portable_name(tool.name): tool for tool in offered}
        tools = tuple(replace(tool, name=name) for name, tool in names.items())
        provider, settings = self._provider(), self._agent.settings
        if provider.pk != self._agent.provider_id:
            settings = ModelSettings()
        request = ModelRequest(images.attach(conversation.runs, messages), "act", settings, tools)
        reply = self._complete(provider, request)
        made = (replace(call, name=names.get(call.name, call).name) for call in reply.calls)
        return replace(reply, calls=tuple(made), text=without_thinking(reply.text))

    def _examples(self, task: TrialTask) -> str:
        standing = Example.objects.filter(dropped=False, correction__withdrawn=False).order_by("-pk")
        offered, agent = list(standing.filter(pk__in=self._change["examples"])), self._agent
        limits = {"most": agent.max_examples, "budget": agent.rule_budget}
        selection = Selection([self._rule])
        return examples.prompt(
            examples.choose(offered, selection, agent.slug, task.task, task.task_key, **limits)
        )

    def _score(self, task: TrialTask) -> None:
        unscored = list(task.arms.filter(run__reason="", run__erased_at=None).select_related("run"))
        conversation = _conversation(task) if unscored else None
        for arm in unscored:
            step = arm.run.steps.first()
            score = self._score_of(task, conversation, step) if conversation and step else Score(None, _GONE)
            with self._writing():
                arm.criteria = None if score.passed is None else {NEXT_STEP: score.passed}
                arm.idle = [NEXT_STEP] if score.held_back else []
                arm.save(update_fields=["criteria", "idle"])
                Run.everything.filter(pk=arm.run_id).update(reason=score.reason)

    def _score_of(self, task: TrialTask, conversation: Conversation, step: Step) -> Score:
        if step.data.get("unseen"):
            return Score(None, step.data["unseen"])
        mutating = check_selectors.mutating_tools()
        made = [_as_use(call, mutating) for call in step.data.get("calls", [])]
        turn = scoring.Turn(step.text, made, step.data.get("ending", ""))
        was = conversation.calls[task.call : task.call + 1] if task.call is not None else []
        by_repeat = task.scored_by == TrialTask.ScoredBy.CALL
        recorded = scoring.Recorded(
            task.is_evidence, conversation.step.text, next(iter(was), None), conversation.request, by_repeat
        )
        offered = [tool.name for tool in conversation.offered(self._change["tools"])]
        return scoring.score(recorded, turn, offered, partial(self._problem, task, conversation, turn))

    def _problem(self, task: TrialTask, conversation: Conversation, turn: scoring.Turn) -> str | None:
        checks = [self._rule.check] if self._rule.check else []
        if task.scored_by == TrialTask.ScoredBy.JUDGE and not self._rule.judged:
            checks.append(Check("judge", f"Does the work follow this rule? {self._trial.title}"))
        assert task.source_run
        work = check_selectors.work_of([task.source_run], checks)[task.source_run.pk]
        asking, found = partial(self._judge, conversation), None
        for check in checks:
            problem = scoring.problem_in(check, work, conversation.step.position, turn, asking)
            found = found if problem is None else problem
            if found:
                break
        return found

    def _judge(self, conversation: Conversation, question: str, material: Material) -> str:
        self._carry_on()
        asking = images.attach(conversation.runs, [Message("user", material.prompt(question))])
        try:
            provider = plans.judge_for(self._trial.agent, self._provider())
            reply = self._complete(provider, ModelRequest(asking, "evaluate"))
        except ModelFault as fault:
            return judge.unanswered(str(fault))
        said = judge.read(reply.text, reply.unseen) if reply.ending == "complete" else None
        return judge.UNDECIDED if said is None else said

    def _provider(self) -> Provider:
        """Read for every call, so that a choice that an admin withdraws holds at once."""
        provider = Provider.objects.filter(pk=self._change["provider"]).first()
        if provider is None:
            raise ModelFault("This model has been removed.")
        if not (self._change["by_admin"] or provider in plans.chosen_for(self._trial.agent)):
            raise ModelFault(f"This model may no longer read the conversations of {self._trial.agent}.")
        # Both arms must be one model's, and nobody chose its fallback to read these conversations.
        provider.fallback = None
        return provider

    def _complete(self, provider: Provider, request: ModelRequest) -> Reply:
        if len(self._faults) >= _MOST_FAULTS:
            raise ModelFault(f"It was not asked, after {_MOST_FAULTS} faults in a row. {self._faults[-1]}")
        try:
            with outbound.interrupted_when(self._unwanted):
                reply = calls.complete(provider, request)
        except ModelFault as fault:
            self._faults += [fault] if fault.own else []
            raise
        self._faults.clear()
        return reply

    def _unwanted(self) -> bool:
        if processes.out_of_time() or time.monotonic() < self._looked + _LOOK_SECONDS:
            return processes.out_of_time()
        self._looked, cancelled = time.monotonic(), not self._row.exists()
        outbound.release_database()
        return cancelled

    def _carry_on(self) -> None:
        if processes.stopping.is_set() or not self._row.exists():
            raise outbound.Interrupted
        if pauses.stops_work_for(self._trial.agent):
            raise Busy(f"{self._trial.agent} is paused.", _LOOK_SECONDS)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Nothing is written after a cancellation or an erasure, or once another worker has taken over."""
        with transaction.atomic():
            if not (self._row.update(waiting="", due_at=None) and self._renew()):
                raise outbound.Interrupted
            yield


def _conversation(task: TrialTask) -> Conversation | None:
    return conversations.cut(task.source_run, task.step) if task.source_run and task.step else None


def _as_use(call: dict[str, str], mutating: dict[str, bool]) -> ToolUse:
    """It is `failed` if its arguments cannot be read."""
    arguments = None
    with suppress(Invalid):
        arguments = parse_json(call["arguments"].strip() or "{}")
    if not isinstance(arguments, dict):
        return ToolUse(call["name"], {}, failed=True)
    return ToolUse(call["name"], arguments, mutating.get(call["name"], True))


def _store(task: TrialTask, arm: str, reply: Reply | None, problem: str, seconds: float) -> None:
    run = Run(source=Run.Source.TRIAL, agent=task.trial.agent, task=task.task, task_key=task.task_key)
    run.status, run.reason, run.finished_at = Status.ERRORED, problem, clock.now()
    if reply:
        run.status, run.output, run.model, run.cost = Status.UNSCORED, reply.text, reply.model, reply.cost
        run.input_tokens, run.output_tokens, run.seconds = reply.input_tokens, reply.output_tokens, seconds
        run.attempt_count, run.tool_calls, run.scripted = 1, len(reply.calls), task.trial.scripted
    run.save()
    TrialRun.objects.create(run=run, task=task, arm=arm)
    if reply:
        data = {
            "calls": list(map(asdict, reply.calls)),
            "ending": "" if reply.ending == "complete" else reply.ending,
            "unseen": reply.unseen,
        }
        Attempt.objects.create(run=run, number=1, output=reply.text, concluded=True)
        kept = {name: value for name, value in data.items() if value}
        Step.objects.create(
            run=run, position=1, attempt=1, kind=Step.Kind.ASSISTANT, text=reply.text, data=kept
        )
