"""Holds an attempt to its rules' checks: before a mutating call is sent, and when the answer is in."""

from dataclasses import replace
from functools import partial
from typing import Any

from agents_app.executor import model_calls, renewal
from agents_app.executor.journal import Journal
from agents_app.executor.stops import Call
from agents_app.models import Agent, Effect
from rules_app.checks import conditions, evaluation, judge
from rules_app.checks import selectors as check_selectors
from rules_app.checks.material import Material
from rules_app.checks.work import ToolUse, Work, read_attempt
from rules_app.delivery.selection import RuleSnapshot
from runs_app.models import Step
from runs_app.runs.stopped import Objection
from thrice.core import clock, schemas
from thrice.core.redaction import mask_secrets, original
from thrice.llm.chat import Message

JUDGE = "Judge"


def repaired_call(journal: Journal, call: Call) -> tuple[Call, dict[str, Any]]:
    """The call with its arguments repaired, and the notes that say so on its step.

    It goes by the rules that the call was asked under. Newer ones could alter what was approved or sent.
    """
    fixing = [rule for rule in journal.checks if rule.fix]
    if any(rule.check and rule.check.when for rule in fixing):
        fixing = list(evaluation.applying(fixing, *_before(journal, call, fixing)))
    arguments, rule_ids = evaluation.repair_arguments(fixing, call.tool.name, call.arguments)
    if not rule_ids or schemas.violations(arguments, original(call.tool.parameters), "arguments"):
        return call, {}
    return replace(call, arguments=arguments), {"repaired": rule_ids, "sent": arguments}


def objections(journal: Journal, agent: Agent, call: Call) -> tuple[list[Objection], bool]:
    """Why the call must not be sent, and whether a reviewer may let it through all the same."""
    rules = renewal.checks_in_force(journal) if call.tool.mutating else _stopping_reads(journal)
    enforced = {rule.id: rule for rule in rules if rule.enforce}
    if not enforced or (journal.stale and _may_have_been_sent(journal, call)):
        return [], False
    before, use = _before(journal, call, rules)
    found = evaluation.objections(rules, before, use, partial(_ask_judge, journal, agent))
    # A problem may quote the check, and a secret in a rule is never delivered.
    said = [Objection(pk, *mask_secrets((enforced[pk].full_text, problem))) for pk, problem in found.items()]
    return said, all(enforced[pk].sends_to_review for pk in found) and not journal.trial


def time_note(journal: Journal) -> dict[str, str]:
    """For a call's step, if a condition reads the time. The run may have waited for hours before the call."""
    texts = (
        text for rule in renewal.checks_in_force(journal) if rule.check for text in rule.check.conditions
    )
    return {"at": clock.now().isoformat()} if "now" in conditions.variables_of(texts) else {}


def _stopping_reads(journal: Journal) -> list[RuleSnapshot]:
    return [rule for rule in renewal.checks_in_force(journal) if rule.check and rule.check.stops_reads]


def _before(journal: Journal, call: Call, rules: evaluation.Rules) -> tuple[Work, ToolUse]:
    """All that was known when the call was asked for, and the call."""
    step, index = map(int, call.place.split("."))
    use = ToolUse(call.tool.name, call.arguments, call.tool.mutating, step=step, index=index, at=clock.now())
    work = _work(journal, "", rules)
    return replace(work, calls=[*work.calls, use]).before(len(work.calls)), use


def _may_have_been_sent(journal: Journal, call: Call) -> bool:
    """A newer rule comes too late for such a call, and the model must not be told that it was not made."""
    sent = Effect.objects.filter(run=journal.run, call=call.place)
    return sent.exclude(state=Effect.State.NOT_DONE, in_doubt=False).exists()


def repaired_answer(journal: Journal) -> str:
    """The attempt's answer. A repair is a step of its own, and the model's turn stays as it was."""
    if done := journal.current(Step.Kind.REPAIR):
        return done[-1].text
    original = model_calls.final_answer(journal.own_steps())
    fixing = [rule for rule in renewal.checks_in_force(journal) if rule.fix]
    if any(rule.check and rule.check.when for rule in fixing):
        fixing = list(evaluation.applying(fixing, _work(journal, original, fixing)))
    answer, rule_ids = evaluation.repair_answer(fixing, original)
    if rule_ids:
        with journal.progress():
            journal.add(Step.Kind.REPAIR, answer, data={"repaired": rule_ids, "original": original})
    return answer


def check_attempt(journal: Journal, agent: Agent, answer: str) -> list[evaluation.Result]:
    if not (rules := renewal.checks_in_force(journal)):
        return []
    return evaluation.evaluate(rules, _work(journal, answer, rules), partial(_ask_judge, journal, agent))


def _work(journal: Journal, answer: str, rules: evaluation.Rules) -> Work:
    mutating = check_selectors.mutating_tools() if journal.current(Step.Kind.TOOL) else {}
    steps, run = journal.current(), journal.run
    work = read_attempt(
        steps,
        journal.task,
        answer,
        mutating,
        executed=True,
        tags=run.tags,
        first=steps[0].position,
        began=run.created_at,
        ended=clock.now(),
    )
    return check_selectors.in_session(run, work, rules)


def _ask_judge(journal: Journal, agent: Agent, question: str, material: Material) -> str:
    """Each reply is a committed step, so a question about the same work is never paid for twice."""
    about = material.key(question)
    steps = [step for step in journal.steps if step.name == JUDGE and step.data.get("about") == about]
    replies = [None if step.is_error else step.data.get("objection", "") for step in steps]
    while (conclusion := judge.conclusion(replies)) is None:
        asking = [Message("user", material.prompt(question))]
        answer = model_calls.ask(journal, agent, "evaluate", asking)
        replies.append(said := judge.read(answer.reply.text, answer.reply.unseen))
        data = {"about": about, "objection": said, "problem": judge.UNDECIDED if said is None else ""}
        with journal.progress():
            model_calls.add_reply(
                journal, Step.Kind.EVALUATION, answer, name=JUDGE, data=data, is_error=said is None
            )
    return conclusion
