"""Evaluates an attempt and, if it failed, reflects on it. Each reply is its own committed step."""

import sys
import time
from dataclasses import asdict

from agents_app.executor import checks, dry_run, effects, evaluators, images, model_calls, renewal, stops
from agents_app.executor.journal import Journal
from agents_app.executor.stops import Parked, retried
from agents_app.heartbeat import reports
from agents_app.models import Agent, Panel, PanelDecision
from agents_app.panels import evaluator as panel_evaluator
from agents_app.tools import http
from agents_app.tools.results import Fault, as_json
from rules_app.checks import services as check_services
from rules_app.checks.evaluation import Result
from runs_app.failures import heuristics, reflections
from runs_app.models import Status, Step
from runs_app.runs import messages
from runs_app.runs.blocks import as_text
from runs_app.runs.records import Finding
from runs_app.runs.scores import UNIT
from runs_app.runs.services import new_reflection
from thrice.core import clock
from thrice.core.redaction import mask_secrets, original
from thrice.core.text import shorten

_SELF_EVALUATION_TRIES = 2
_HTTP_EVALUATOR = "HTTP evaluator"
_HTTP_SECONDS = 120
# A settled decision wakes the run. It also looks by itself this often, in case it was running just then.
_LOOK_AGAIN_SECONDS = 60


def evaluate(journal: Journal, agent: Agent) -> None:
    """Asks the next evaluator that needs a call, or concludes the attempt if none does."""
    run, steps, number = journal.run, journal.own_steps(), journal.attempt.number
    if reports.is_quiet(run, model_calls.final_answer(steps)):
        return conclude_unjudged(journal, agent)
    answer = checks.repaired_answer(journal)
    asked = journal.current(Step.Kind.EVALUATION)
    if agent.evaluator_url and not any(step.name == _HTTP_EVALUATOR for step in asked):
        return _ask_http_evaluator(journal, agent, answer)
    findings = [evaluators.compare(original(run.expected), answer)] if run.expected else []
    findings += [Finding(**step.data["finding"]) for step in asked if "finding" in step.data]
    # The panel's turn comes before the self-evaluation's.
    past_the_panel = any(step.name in (panel_evaluator.NAME, evaluators.NAME) for step in asked)
    if not past_the_panel and (panel := panel_evaluator.panel_for(agent, run, number)):
        return _consult_panel(journal, agent, panel, findings)
    scored = any(finding.kind == "scalar" for finding in findings)
    checked = checks.check_attempt(journal, agent, answer)
    findings += _unverified(journal)
    findings += [each.finding for each in checked if each.rule.enforce and each.problem is not None]
    findings += heuristics.findings(
        steps, journal.own_steps(number - 1) if number > 1 else [], agent.max_steps
    )
    passed: bool | None = all(
        finding.passed or (scored and finding.name in heuristics.WASTEFUL) for finding in findings
    )
    # Nothing outside the model has scored it, and the model was not shown all that the task is about.
    if passed and not scored and images.unseen(journal):
        passed = None
    wanted = agent.self_evaluation == Agent.SelfEvaluation.ALWAYS or (
        agent.self_evaluation == Agent.SelfEvaluation.FALLBACK and not scored
    )
    # It is asked only about an attempt that has passed so far, so it can never overrule a failure.
    if passed and wanted and not any(finding.kind == "self" for finding in findings):
        if sum(step.name == evaluators.NAME for step in asked) < _SELF_EVALUATION_TRIES:
            return _ask_for_self_evaluation(journal, agent)
        passed = True if scored else None
    return _conclude(journal, answer, findings, passed, checked)


def conclude_unjudged(journal: Journal, agent: Agent) -> None:
    _conclude(journal, model_calls.final_answer(journal.own_steps()), [], None, [])


def reflect(journal: Journal, agent: Agent) -> None:
    journal.enter("reflecting")
    findings = [Finding(**finding) for finding in journal.attempt.findings]
    question = reflections.question(model_calls.work_done(journal), findings)
    try:
        answer = model_calls.ask(journal, agent, "reflect", model_calls.about_the_attempt(journal, question))
    except stops.Stop as stop:
        # A run that is judged and out of attempts has failed, even if the model is then out of reach.
        if stop.status != Status.ERRORED or journal.attempt.number < agent.max_attempts:
            raise
        with journal.progress():
            problem = f"No reflection was written. {stop}"
            journal.add(Step.Kind.REFLECTION, "", data={"problem": problem}, is_error=True)
        return
    text, lesson = reflections.read(answer.reply.text) if answer.reply.ending == "complete" else ("", "")
    problem = "" if text else "The reply holds no reflection."
    reflection = new_reflection(journal.run, journal.attempt.number, text, lesson)
    # A weak model may only give its answer again, which is no lesson.
    reflection.empty_advice |= mask_secrets(text) == journal.attempt.output.strip()
    with journal.progress():
        model_calls.add_reply(
            journal, Step.Kind.REFLECTION, answer, data={"problem": problem}, is_error=not text
        )
        if text and not journal.trial:
            reflection.save()


def outside_fault(journal: Journal) -> Step | None:
    """A step of this attempt that went wrong through no fault of the agent's."""
    return next((step for step in journal.own_steps() if step.data.get("outside")), None)


def _unverified(journal: Journal) -> list[Finding]:
    """An unconfirmed success fails every attempt, until that tool's latest effect is confirmed."""
    if not any(step.data.get("key") for step in journal.steps) and not journal.run.rerun_of_id:
        return []
    latest = {effect.tool: effect for effect in effects.done_under(journal.run)}
    return [
        Finding("scalar", "Verification", False, f"{tool} reported success, but that could not be confirmed.")
        for tool, effect in latest.items()
        if effect.verified is False
    ]


def _ask_http_evaluator(journal: Journal, agent: Agent, answer: str) -> None:
    stops.before_call(journal, agent)
    journal.enter("evaluating")
    started = time.monotonic()
    finding = retried(journal, agent, "The evaluator", lambda: _score_over_http(agent, journal, answer))
    _add_finding(journal, finding, seconds=time.monotonic() - started)


def _add_finding(journal: Journal, finding: Finding, seconds: float | None = None) -> None:
    data = {"finding": asdict(finding)}
    with journal.progress():
        journal.add(Step.Kind.EVALUATION, finding.message, name=finding.name, data=data, seconds=seconds)


def _ask_for_self_evaluation(journal: Journal, agent: Agent) -> None:
    journal.enter("evaluating")
    question = evaluators.self_evaluation_question(model_calls.work_done(journal))
    answer = model_calls.ask(journal, agent, "evaluate", model_calls.about_the_attempt(journal, question))
    finding = evaluators.read_self_evaluation(answer.reply.text)
    problem = "The reply holds no JSON with a score from 1 to 10."
    data = {"finding": asdict(finding)} if finding else {"problem": problem}
    with journal.progress():
        model_calls.add_reply(
            journal, Step.Kind.EVALUATION, answer, name=evaluators.NAME, data=data, is_error=not finding
        )


def _conclude(
    journal: Journal, answer: str, findings: list[Finding], passed: bool | None, checked: list[Result]
) -> None:
    attempt, run = journal.attempt, journal.run
    attempt.output, attempt.passed = answer, passed
    attempt.findings = [asdict(finding) for finding in findings]
    # The score that decided: a failure's, and otherwise a scalar's before the model's opinion of itself.
    ranked = sorted(findings, key=lambda finding: finding.passed)
    scores = [finding.score for finding in ranked if finding.score is not None]
    attempt.score, attempt.concluded = (scores[0] if scores else None), True
    with journal.progress():
        attempt.save()
        if journal.trial:
            dry_run.record(journal, findings, checked)
        else:
            check_services.record(run, checked, clock.now())
        run.output, run.score = answer, attempt.score


def _score_over_http(agent: Agent, journal: Journal, output: str) -> Finding:
    run = journal.run
    body = {
        "run_id": run.pk,
        "attempt": journal.attempt.number,
        "agent": run.agent,
        "task": journal.task,
        "task_key": run.task_key,
        "tags": run.tags,
        "expected": run.expected and original(run.expected["value"]),
        "output": output,
        "messages": messages.to_messages(renewal.as_sent(journal.current())),
    }
    secret = http.secret_of(agent.evaluator_secret_env)
    answer = http.post(
        agent.evaluator_url,
        body,
        {"Authorization": f"Bearer {secret}"} if secret else {},
        _HTTP_SECONDS,
        [secret],
    )
    said = as_json(answer.text)
    given = said.get("score") if answer.ok and isinstance(said, dict) else None
    if not isinstance(given, int | float) or not abs(given) <= sys.float_info.max:
        problem = f"It gave no number in `score`: HTTP {answer.status} {shorten(answer.text, 200)}"
        raise Fault(problem, maybe_applied=False, passing=False)
    # A passing score between 0 and 1 says nothing of what passes on another scale.
    if 0 < agent.evaluator_threshold < 1 and UNIT.share(given) is None:
        problem = (
            f"It scored {given:g}, and the passing score of {agent.evaluator_threshold:g} is for scores "
            "from 0 to 1. Set the agent's passing score on the evaluator's own scale, such as 4 out of 5."
        )
        raise Fault(problem, maybe_applied=False, passing=False)
    message = f"It scored {given:g}. {as_text(said.get('feedback'))}".strip()
    return Finding("scalar", _HTTP_EVALUATOR, given >= agent.evaluator_threshold, message, float(given))


def _consult_panel(journal: Journal, agent: Agent, panel: Panel, others: list[Finding]) -> None:
    """`others` are the findings so far. The panel is not shown them, and learns from the scalar ones."""
    journal.enter("evaluating")
    decision = panel_evaluator.decision_on(journal.run, journal.attempt.number)
    if decision and decision.status == PanelDecision.Status.DECIDED:
        return _add_finding(journal, panel_evaluator.finding(decision))
    if decision is None:
        stops.before_call(journal, agent)
    escalated = decision and decision.status == PanelDecision.Status.ESCALATED
    with journal.leaving(
        Status.WAITING if escalated else Status.QUEUED,
        f"The panel {panel} "
        + ("did not agree, so it needs a ruling in the inbox." if escalated else "is judging this attempt."),
        delay=_LOOK_AGAIN_SECONDS,
    ):
        if decision is None:
            *prompt, _ = model_calls.about_the_attempt(journal, "")
            given = "\n\n".join(message.text for message in prompt)
            work, given = mask_secrets((model_calls.work_done(journal), given))
            panel_evaluator.ask(panel, journal.run, journal.attempt.number, work, given, others)
        elif not PanelDecision.objects.filter(pk=decision.pk, status=decision.status).exists():
            # It was settled before this transaction locked the run, so nothing else would wake it.
            raise stops.Stop(Status.QUEUED)
    raise Parked
