"""What scoring an outside run learns of its calls: those that a reviewer approved, and those held back."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from rules_app import signals
from rules_app.checks.evaluation import Result
from rules_app.checks.outcomes import Flag, Outcome
from rules_app.checks.work import Work
from rules_app.delivery.selectors import active_for
from rules_app.patterns import intake
from runs_app.models import Run, Step
from runs_app.runs import stopped
from runs_app.runs.messages import exchanges


def with_approvals(run: Run, work: Work, results: Sequence[Result]) -> Work:
    """The same work, unless a reviewer approved one of its calls. Only a flagged call can have been held."""
    flagged = any(flag.call for result in results for flag in result.flags)
    approved = signals.approvals_needed.ask(Run, run=run, calls=work.calls) if flagged else {}
    calls = [
        replace(call, approved=approved[at]) if at in approved else call for at, call in enumerate(work.calls)
    ]
    return replace(work, calls=calls) if approved else work


def of_newer_rules(run: Run, work: Work, known: Collection[int]) -> list[Result]:
    """`/check` goes by today's rules, so one that the run's receipt lacks may have stopped its call."""
    flags = defaultdict(list)
    for call in work.calls:
        for pk, why in (call.stopped or {}).items():
            if pk not in known:
                flags[pk].append(Flag(call.step, call.index + 1, Outcome.STOPPED.value, why))
    rules = [rule for rule in active_for(run.agent) if rule.id in flags and rule.enforce] if flags else []
    return [Result(rule, "", flags[rule.id][0].message, flags=flags[rule.id]) for rule in rules]


def note_presumed(run: Run, results: Sequence[Result]) -> None:
    """Marks the results of the calls that were presumed stopped, so that none is taken for a tool's error."""
    problems: dict[tuple[int | None, int | None], dict[str, str]] = defaultdict(dict)
    for result in results:
        for flag in (flag for flag in result.flags if flag.outcome == Outcome.STOPPED):
            problems[flag.step, flag.call][str(result.rule.id)] = flag.message
    if not problems:
        return
    steps = list(run.steps.filter(position__gte=min(step or 0 for step, _ in problems)).defer("text"))
    places = {
        id(call): (step.position, number)
        for step in steps
        for number, call in enumerate(step.data.get("calls", []), 1)
    }
    marked = []
    for call, step in exchanges(steps):
        if (why := problems.get(places[id(call)])) and not stopped.is_stopped(step):
            step.data, step.is_error = step.data | stopped.notes(why), False
            marked.append(step)
    if marked:
        Step.objects.bulk_update(marked, ["data", "is_error"])
        intake.drop_findings(run, [step.position for step in marked])
