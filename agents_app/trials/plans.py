"""Lays out a trial: for each task, the prompt of each arm and the checks that score them all."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, partial

from agents_app.agents.context import Asked, assemble
from agents_app.memory import recall
from agents_app.models import Agent, Playbook
from agents_app.panels.selectors import evaluator_of
from agents_app.playbooks import selectors as playbook_selectors
from agents_app.trials.variants import Variant
from rules_app.delivery import selectors as delivery_selectors
from rules_app.delivery.selection import RuleSnapshot, Selection, place_in_prompt, select
from rules_app.models import ENFORCED, WITH, WITHOUT, Comparison, Suite, Trial, TrialTask
from rules_app.rollouts.sides import Split
from rules_app.rules import examples
from rules_app.trials import task_selection
from runs_app.images import markers
from runs_app.models import OWN_WORK, Run
from runs_app.runs.rollups import run_counts
from thrice.core.errors import Invalid, TooLarge
from thrice.core.redaction import stored
from thrice.core.text import estimate_tokens
from thrice.llm import spending
from thrice.llm.models import Provider
from thrice.llm.usage import Usage

MOST_RUNS = 2000
_USUAL_ANSWER = 300
_ONE_LINE = (
    "is one line of a recorded conversation. A trial would send only that line, which any greeting passes. "
    "Try a rule by a replay, or give tasks that stand by themselves."
)


@dataclass(frozen=True)
class Arm:
    task: TrialTask
    name: str
    system: list[str]
    checks: list[RuleSnapshot]


@dataclass(frozen=True)
class Estimate:
    tasks: int
    evidence: int
    runs: int
    # Of a model, at least. A run may make several.
    calls: int
    tokens: int
    # None if the model has no prices.
    cost: float | None


@dataclass(frozen=True)
class Plan:
    agent: Agent
    variant: Variant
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
        usual_input, output = _usual_tokens(self.agent)
        other = Provider.objects.filter(pk=self.variant.trial.change.get("provider", 0)).first()
        judging = 2 * sum(bool(comparison.question) for comparison in self.comparisons) * len(self.tasks)
        calls = [(self.agent.provider, Usage(input_tokens=2 * output + 200, output_tokens=60))] * judging
        for arm in self.arms:
            prompt = estimate_tokens("".join(arm.system)) + markers.tokens(
                arm.task.task + str(arm.task.messages)
            )
            provider = other if other and arm.name == WITH else self.agent.provider
            calls.append((provider, Usage(input_tokens=max(usual_input, prompt), output_tokens=output)))
        priced = all(provider.priced for provider in {provider for provider, _ in calls})
        return Estimate(
            tasks=len(self.tasks),
            evidence=sum(task.is_evidence for task in self.tasks),
            runs=len(self.arms),
            calls=len(calls),
            tokens=sum(used.input_tokens + used.output_tokens for _, used in calls),
            cost=sum(spending.charge(*call).cost for call in calls) if priced else None,
        )


def _usual_tokens(agent: Agent) -> tuple[int, int]:
    """The input and output of one attempt, from the agent's latest runs, or else a guess."""
    # The counts are asked first, since all the runs of an agent that only reports would be read in vain.
    if run_counts(agent.slug).filter(source=Run.Source.EXECUTED).exists():
        runs = Run.objects.filter(OWN_WORK, agent=agent.slug, source=Run.Source.EXECUTED, attempt_count__gt=0)
        if rows := runs.order_by("-pk").values_list("input_tokens", "output_tokens", "attempt_count")[:50]:
            read, written, attempts = map(sum, zip(*rows, strict=True))
            return read // attempts, written // attempts
    return 0, agent.max_tokens or _USUAL_ANSWER


def plan(
    agent: Agent, variant: Variant, *, texts: Sequence[str] | None = None, suite: Suite | None = None
) -> Plan:
    if texts is not None:
        tasks = task_selection.given(texts, variant.tags)
    elif suite:
        tasks = task_selection.from_suite(suite)
        lines = task_selection.lines_of_conversations(task.source_run_id for task in tasks)
        whole = [task for task in tasks if task.source_run_id not in lines]
        if lines and not whole:
            raise Invalid(f"Each task of {suite} {_ONE_LINE}", "suite")
        variant.trial.change |= {"one_line": len(tasks) - len(whole)} if lines else {}
        tasks = whole
    else:
        tasks = task_selection.from_the_past(agent.slug, variant.trial.title, variant.tags, variant.evidence)
    if not tasks and task_selection.converses(agent.slug):
        raise Invalid(f"Each past task of {agent} {_ONE_LINE}", "tasks")
    if not tasks:
        raise Invalid(f"{agent} has no past task to try this on. Give some tasks, or a suite.", "tasks")
    layout = _Layout(agent, variant)
    arms: list[Arm] = []
    for task in tasks:
        arms += layout.arms(task)
        if len(arms) > MOST_RUNS:
            raise TooLarge(f"A trial may have {MOST_RUNS:,} runs at most. Use fewer tasks.")
    if not layout.comparisons:
        raise Invalid(f"No active rule of {agent} applies to these tasks, so there is nothing to audit.")
    return Plan(agent, variant, tasks, list(layout.comparisons.values()), arms)


def criterion(rule_id: int) -> str:
    return f"Rule {rule_id}" if rule_id else "The draft"


class _Layout:
    """Reads the rules, examples and playbooks once, so that every arm starts from the same moment."""

    def __init__(self, agent: Agent, variant: Variant) -> None:
        self._agent, self._variant = copy(agent), variant
        self._agent.instructions = stored(agent.instructions)
        tried = variant.rule.id if variant.rule else None
        self._active = [rule for rule in delivery_selectors.active_for(agent.slug) if rule.id != tried]
        self._examples = examples.available(Selection(self._active), agent.slug)
        self._playbooks = list(playbook_selectors.of_agent(agent.slug))
        self._long_term = cache(partial(recall.long_term_for, agent))
        self.comparisons: dict[str, Comparison] = {}

    def arms(self, task: TrialTask) -> Iterator[Arm]:
        variant = self._variant
        base = select(
            self._active, task.task, task.tags, self._agent.rule_budget, Split.of(task.task_key)
        ).rules
        rules = [*base, variant.rule] if variant.rule else base
        left_out = (
            {f"{WITHOUT}:{rule.id}": rule for rule in base}
            if variant.trial.kind == Trial.Kind.AUDIT
            else {WITHOUT: variant.rule}
        )
        if not left_out:
            return
        # Rules are tried as advice, so nothing is enforced or repaired. A judge's question about a rule that
        # is being tried is asked of the pair, and not of each output.
        checks = [
            replace(rule, enforce=False, fix=False)
            for rule in rules
            if rule.check and not (rule.judged and rule in left_out.values())
        ]
        changed = [book for book in self._playbooks if book != variant.playbook]
        changed += [variant.playbook] if variant.playbook else []
        with_it = self._system(task, rules, changed)
        yield Arm(task, WITH, with_it, checks)
        for name, rule in left_out.items():
            self.comparisons.setdefault(name, _comparison(name, rule, variant.trial.title))
            others = [each for each in rules if each is not rule]
            yield Arm(task, name, self._system(task, others, self._playbooks), checks)
        if (own := variant.rule) and own.check and (own.enforce or own.fix):
            yield Arm(task, ENFORCED, with_it, [*(rule for rule in checks if rule.id != own.id), own])

    def _system(self, task: TrialTask, rules: list[RuleSnapshot], playbooks: Sequence[Playbook]) -> list[str]:
        ids = {rule.id for rule in rules}
        own = self._variant.examples if self._variant.rule in rules else []
        offered = [*own, *(example for example in self._examples if example.rule_id in ids)]
        selection = Selection(sorted(rules, key=place_in_prompt))
        asked = Asked(task.task, task.task_key, task.tags)
        context = assemble(self._agent, playbooks, selection, offered, asked, self._long_term(task.task))
        return [text for text in context.parts.values() if text]


def _comparison(baseline: str, rule: RuleSnapshot | None, title: str) -> Comparison:
    if rule is None:
        return Comparison(baseline=baseline, title=title)
    comparison = Comparison(
        baseline=baseline, title=rule.full_text, rule_id=rule.id or None, rule_version=rule.version
    )
    if rule.check and rule.judged:
        comparison.question = rule.check.value
    elif rule.check:
        comparison.own_criterion = criterion(rule.id)
    return comparison
