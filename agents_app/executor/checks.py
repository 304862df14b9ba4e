"""Holds an attempt to its rules' checks: before a mutating call is sent, and when the answer is in."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from agents_app.executor import model_calls
from agents_app.executor.journal import Journal
from agents_app.executor.stops import Call
from agents_app.models import Agent
from rules_app.checks import judge as check_judge
from rules_app.checks import matching, repairs
from rules_app.checks import services as checks
from rules_app.checks.matching import ToolUse, Work
from rules_app.delivery.selection import CheckedRule
from rules_app.models import CheckResult
from rules_app.patterns import counts
from runs_app.models import Step
from runs_app.runs.messages import exchanges
from runs_app.runs.records import Finding
from thrice.core import schemas
from thrice.core.text import fingerprint
from thrice.llm.chat import Message

Outcome = CheckResult.Outcome
JUDGE = "Judge"
_JUDGE_TRIES = 2


@dataclass(frozen=True)
class Checked:
    rule: CheckedRule
    # What is wrong now, and what was wrong before any repair or refusal. None: it had nothing to look at.
    problem: str | None
    unaided: str | None
    repaired: bool


def gate(journal: Journal, agent: Agent, call: Call) -> tuple[Call, dict[str, Any]]:
    """The call as repaired, and notes for its step, in which `stopped` says why it must not be sent."""
    notes: dict[str, Any] = {}
    arguments, repaired = dict(call.arguments), []
    for name, text in call.arguments.items():
        fixing = {
            rule.id: rule.check
            for rule in journal.checks
            if rule.fix and (rule.check.tool, rule.check.argument) == (call.tool.name, name)
        }
        if fixing and isinstance(text, str):
            arguments[name], rule_ids = repairs.repair(fixing, text)
            repaired += rule_ids
    if repaired and not schemas.violations(arguments, call.tool.parameters, "arguments"):
        call, notes = replace(call, arguments=arguments), {"repaired": repaired, "sent": arguments}
    return call, notes | {"stopped": objections(journal, agent, call)}


def objections(journal: Journal, agent: Agent, call: Call) -> dict[str, str]:
    """By rule id, why a mutating call must not be sent."""
    enforced = [rule for rule in journal.checks if rule.enforce and call.tool.mutating]
    earlier = _work(journal.own_steps(), as_made=True) if enforced else []
    use, judge = ToolUse(call.tool.name, call.arguments), partial(_judge, journal, agent)
    blocked = [(rule, matching.blocks(rule.check, earlier, use, judge)) for rule in enforced]
    return {str(rule.id): f"{problem} The rule: {rule.text}" for rule, problem in blocked if problem}


def repaired_answer(journal: Journal) -> str:
    """The attempt's answer. A repair is a step of its own, and the model's turn stays as it was."""
    if done := journal.current(Step.Kind.REPAIR):
        return done[-1].text
    original = model_calls.final_answer(journal.own_steps())
    fixing = {rule.id: rule.check for rule in journal.checks if rule.fix and rule.check.on_answer}
    answer, rule_ids = repairs.repair(fixing, original)
    if rule_ids:
        with journal.progress():
            journal.add(Step.Kind.REPAIR, answer, data={"repaired": rule_ids, "original": original})
    return answer


def check_attempt(journal: Journal, agent: Agent, answer: str) -> list[Checked]:
    steps, judge = journal.own_steps(), partial(_judge, journal, agent)
    made, asked = (
        Work(answer, _work(steps, as_made=True)),
        Work(model_calls.final_answer(steps), _work(steps, as_made=False)),
    )
    repaired = {rule_id for step in journal.current() for rule_id in step.data.get("repaired", [])}
    checked = []
    for rule in journal.checks:
        problem = _left_stopped(steps, rule) or matching.problem(rule.check, made, judge)
        if problem == check_judge.UNDECIDED and not rule.enforce:
            # A judge's silence is no violation. Only enforcement must be shown that the work is fine.
            problem = None
        stopped = next(filter(None, (step.data.get("stopped", {}).get(str(rule.id)) for step in steps)), None)
        # A judge is asked once, about what was finally done.
        unaided = stopped or (problem if rule.check.kind == "judge" else matching.problem(rule.check, asked))
        checked.append(Checked(rule, problem, unaided, rule.id in repaired))
    return checked


def findings(checked: list[Checked]) -> list[Finding]:
    """Only an enforced check can fail the attempt."""
    enforced = [each for each in checked if each.rule.enforce and each.problem is not None]
    return [
        checks.finding_for(
            each.rule.id, each.rule.text, (each.problem or "").removesuffix(f" The rule: {each.rule.text}")
        )
        for each in enforced
    ]


def record(journal: Journal, checked: list[Checked]) -> None:
    """One result for each rule and run, as of this attempt. Call it inside a commit."""
    earlier = {result.rule_id: result for result in journal.run.check_results.all()} if checked else {}
    for each in checked:
        result = earlier.get(each.rule.id) or CheckResult(
            run=journal.run, rule_id=each.rule.id, version_id=each.rule.version_id
        )
        helped = each.unaided or (result.message if result.outcome != Outcome.OBEYED else "")
        result.message = each.problem or helped
        if each.problem:
            result.outcome = Outcome.BROKEN
        elif helped:
            result.outcome = Outcome.REPAIRED if each.repaired else Outcome.RETRIED
        else:
            result.outcome = (
                result.outcome or Outcome.NOT_APPLICABLE if each.problem is None else Outcome.OBEYED
            )
        result.save()
    if any(each.problem or each.unaided for each in checked):
        counts.recount_echoes(journal.run)


def _work(steps: list[Step], *, as_made: bool) -> list[ToolUse]:
    """The calls as the model asked for them, or only those that were made, with their repairs."""
    asked = [
        (matching.tool_use(call["name"], call["arguments"]), result.data) for call, result in exchanges(steps)
    ]
    if not as_made:
        return [use for use, _ in asked]
    return [
        ToolUse(use.name, notes.get("sent", use.arguments))
        for use, notes in asked
        if not notes.get("not_made")
    ]


def _left_stopped(steps: list[Step], rule: CheckedRule) -> str:
    """A stopped call fails the attempt, unless the model then made one to that tool which went through."""
    last = {
        step.name: step
        for step in steps
        if step.kind == Step.Kind.TOOL and (step.data.get("stopped") or not step.is_error)
    }
    return next(filter(None, (step.data.get("stopped", {}).get(str(rule.id)) for step in last.values())), "")


def _judge(journal: Journal, agent: Agent, question: str, text: str) -> str:
    """Each reply is a committed step, so a question about the same text is never paid for twice."""
    about = fingerprint(question, text)
    while True:
        asked = [step for step in journal.steps if step.name == JUDGE and step.data.get("about") == about]
        if asked and not asked[-1].is_error:
            return str(asked[-1].data.get("objection", ""))
        if len(asked) >= _JUDGE_TRIES:
            return check_judge.UNDECIDED
        answer = model_calls.ask(
            journal,
            agent,
            "evaluate",
            [Message("user", check_judge.question(question, journal.run.task, text))],
        )
        said = check_judge.read(answer.reply.text)
        data = {"about": about, "objection": said, "problem": check_judge.UNDECIDED if said is None else ""}
        with journal.progress():
            model_calls.add_reply(
                journal, Step.Kind.EVALUATION, answer, name=JUDGE, data=data, is_error=said is None
            )
