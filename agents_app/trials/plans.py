"""Lays out a trial: for each task, the prompt of each arm and the checks that score them all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

from django.db.models import Sum

from agents_app.agents.context import Asked, assemble
from agents_app.memory import recall
from agents_app.models import Agent, Playbook
from agents_app.panels.selectors import evaluator_of
from agents_app.playbooks import selectors as playbook_selectors
from agents_app.trials.variants import Subject
from rules_app.delivery import receipts
from rules_app.delivery import selection as delivery_selection
from rules_app.delivery.selection import Candidate, CheckedRule, Selection
from rules_app.models import ENFORCED, WITH, WITHOUT, Comparison, Suite, Trial, TrialTask
from rules_app.rules import examples
from rules_app.trials import task_selection
from runs_app.models import OWN_WORK, Run
from runs_app.runs.rollups import run_counts
from thrice.core.errors import Invalid, TooLarge
from thrice.core.text import estimate_tokens
from thrice.llm import spending
from thrice.llm.chat import Reply
from thrice.llm.models import Provider

MOST_RUNS = 2000
_USUAL_ANSWER = 300


@dataclass(frozen=True)
class Arm:
    task: TrialTask
    name: str
    system: list[str]
    checks: list[CheckedRule]


@dataclass(frozen=True)
class Estimate:
    tasks: int
    evidence: int
    runs: int
    tokens: int
    # None if the model has no prices.
    cost: float | None


@dataclass(frozen=True)
class Plan:
    agent: Agent
    subject: Subject
    tasks: list[TrialTask]
    comparisons: list[Comparison]
    arms: list[Arm]

    @property
    def scorable(self) -> bool:
        """Whether anything but a reviewer's picks can tell the arms apart."""
        evaluated = self.agent.evaluator_url or self.agent.self_evaluation != Agent.SelfEvaluation.NEVER
        judged = any(comparison.question for comparison in self.comparisons)
        checked = any(arm.checks or arm.task.expected for arm in self.arms)
        return bool(evaluated or judged or checked or evaluator_of(self.agent))

    @property
    def estimate(self) -> Estimate:
        """From what an attempt of this agent has lately used, or from the prompts if that is more."""
        lately = Run.objects.filter(
            OWN_WORK, agent=self.agent.slug, source=Run.Source.EXECUTED, attempt_count__gt=0
        ).order_by("-pk")[:50]
        # All of an outside agent's runs would be read in vain.
        executed = run_counts(self.agent.slug).filter(source=Run.Source.EXECUTED).exists()
        used = (lately if executed else Run.objects.none()).aggregate(
            input=Sum("input_tokens", default=0),
            output=Sum("output_tokens", default=0),
            attempts=Sum("attempt_count", default=0),
        )
        usual_input = used["input"] // (used["attempts"] or 1)
        output = (
            used["output"] // used["attempts"] if used["attempts"] else self.agent.max_tokens or _USUAL_ANSWER
        )
        other = Provider.objects.filter(pk=self.subject.trial.change.get("provider", 0)).first()
        judging = 2 * sum(bool(comparison.question) for comparison in self.comparisons) * len(self.tasks)
        calls = [(self.agent.provider, Reply("", input_tokens=2 * output + 200, output_tokens=60))] * judging
        for arm in self.arms:
            prompt = max(
                usual_input, estimate_tokens("".join([*arm.system, arm.task.task, str(arm.task.messages)]))
            )
            calls.append(
                (
                    other if other and arm.name == WITH else self.agent.provider,
                    Reply("", input_tokens=prompt, output_tokens=output),
                )
            )
        return Estimate(
            len(self.tasks),
            sum(task.is_evidence for task in self.tasks),
            len(self.arms),
            sum(reply.input_tokens + reply.output_tokens for _, reply in calls),
            sum(spending.cost(*call) for call in calls)
            if all(provider.priced for provider, _ in calls)
            else None,
        )


def plan(
    agent: Agent, subject: Subject, *, texts: Sequence[str] | None = None, suite: Suite | None = None
) -> Plan:
    if texts is not None:
        tasks = task_selection.given(texts, subject.tags)
    elif suite:
        tasks = task_selection.from_suite(suite)
    else:
        tasks = task_selection.from_the_past(agent.slug, subject.trial.title, subject.tags, subject.evidence)
    if not tasks:
        raise Invalid(f"{agent} has no past task to try this on. Give some tasks, or a suite.", "tasks")
    layout = _Layout(agent, subject)
    arms: list[Arm] = []
    for task in tasks:
        arms += layout.arms(task)
        if len(arms) > MOST_RUNS:
            raise TooLarge(f"A trial may have {MOST_RUNS:,} runs at most. Use fewer tasks.")
    if not layout.comparisons:
        raise Invalid(f"No active rule of {agent} applies to these tasks, so there is nothing to audit.")
    return Plan(agent, subject, tasks, list(layout.comparisons.values()), arms)


def criterion(rule_id: int) -> str:
    return f"Rule {rule_id}" if rule_id else "The draft"


class _Layout:
    """Reads the rules, examples and playbooks once, so that every arm starts from the same moment."""

    def __init__(self, agent: Agent, subject: Subject) -> None:
        self._agent, self._subject = agent, subject
        tried = subject.candidate.id if subject.candidate else None
        self._active = [rule for rule in receipts.active_for(agent.slug) if rule.id != tried]
        self._examples = examples.available(Selection(self._active))
        self._playbooks = list(playbook_selectors.of_agent(agent.slug))
        self._long_term = cache(partial(recall.long_term_for, agent))
        self.comparisons: dict[str, Comparison] = {}

    def arms(self, task: TrialTask) -> Iterator[Arm]:
        subject = self._subject
        base = delivery_selection.select(self._active, task.task, task.tags, self._agent.rule_budget).rules
        rules = [*base, subject.candidate] if subject.candidate else base
        left_out = (
            {f"{WITHOUT}:{rule.id}": rule for rule in base}
            if subject.trial.kind == Trial.Kind.AUDIT
            else {WITHOUT: subject.candidate}
        )
        if not left_out:
            return
        # A judge's question about a rule that is being tried is asked of the pair, and not of each output.
        checks = [
            CheckedRule(rule.id, 0, rule.text, rule.check)
            for rule in rules
            if rule.check and not (rule.check.kind == "judge" and rule in left_out.values())
        ]
        changed = [book for book in self._playbooks if book != subject.playbook] + (
            [subject.playbook] if subject.playbook else []
        )
        with_it = self._system(task, rules, changed)
        yield Arm(task, WITH, with_it, checks)
        for name, rule in left_out.items():
            self.comparisons.setdefault(name, _comparison(name, rule, subject.trial.title))
            yield Arm(
                task,
                name,
                self._system(task, [each for each in rules if each is not rule], self._playbooks),
                checks,
            )
        if (own := subject.rule) and own.check_spec and (own.enforce or own.fix):
            enforcing = CheckedRule(own.pk, 0, own.text, own.checker, own.enforce, own.fix)
            yield Arm(
                task, ENFORCED, with_it, [*(check for check in checks if check.id != own.pk), enforcing]
            )

    def _system(self, task: TrialTask, rules: list[Candidate], playbooks: Sequence[Playbook]) -> list[str]:
        ids = {rule.id for rule in rules}
        own = self._subject.examples if self._subject.candidate in rules else []
        offered = [*own, *(example for example in self._examples if example.rule_id in ids)]
        selection = Selection(sorted(rules, key=delivery_selection.place_in_prompt))
        asked = Asked(task.task, task.task_key, task.tags)
        context = assemble(self._agent, playbooks, selection, offered, asked, self._long_term(task.task))
        return [text for text in context.parts.values() if text]


def _comparison(baseline: str, rule: Candidate | None, title: str) -> Comparison:
    if rule is None:
        return Comparison(baseline=baseline, title=title)
    comparison = Comparison(
        baseline=baseline, title=rule.text, rule_id=rule.id or None, rule_version=rule.version
    )
    if rule.check and rule.check.kind == "judge":
        comparison.question = rule.check.value
    elif rule.check:
        comparison.own_criterion = criterion(rule.id)
    return comparison
