"""What an outside agent is told of a draft that is blocked, and of a call that a reviewer decides on."""

from dataclasses import replace

from agents_app.approvals import outside
from agents_app.models import Hold
from rules_app.checks.evaluation import Held, Review, Rules, with_presumed_stops
from rules_app.checks.work import ToolUse, Work
from runs_app.runs import stopped
from runs_app.runs.stopped import Objection
from thrice.core.redaction import mask_secrets
from thrice.core.roles import Actor, Right

_NO_ROOM = (
    "It could not be sent to a reviewer, since it is too large or too many calls are waiting. Tell the user."
)


def settled(agent: str, session: str, rules: Rules, work: Work, call: ToolUse | None) -> Work:
    """The work, with what became of its earlier calls as the report of it will have it."""
    if call is None and work.calls and any(rule.sends_to_review for rule in rules):
        work = outside.with_approvals(agent, session, work)
    return with_presumed_stops(rules, work, None)


def explained(
    actor: Actor, agent: str, session: str, rules: Rules, review: Review, before: Work, call: ToolUse | None
) -> Review:
    if not review.blocked:
        return review
    enforced = (each for each in review.problems if each.enforced)
    objections = [Objection(each.rule_id, mask_secrets(each.rule), each.problem) for each in enforced]
    if call is None:
        return replace(review, message=stopped.answer_message(objections))
    reviewed = {rule.id for rule in rules if rule.sends_to_review}
    # Whoever may only read the rules can neither fill the inbox nor use an approval up.
    if not (reviewed.issuperset(each.rule_id for each in objections) and actor.may(Right.REPORT)):
        return replace(review, message=stopped.message(call.name, objections))
    if (hold := outside.ask(actor, agent, session, before, call, objections)) is None:
        return replace(review, message=stopped.message(call.name, objections, _NO_ROOM))
    held = Held(hold.pk, hold.state, hold.note, hold.expires_at)
    if hold.state == Hold.State.APPROVED:
        left = [each for each in review.problems if not each.enforced]
        return replace(review, ok=not left, blocked=False, problems=left, repair=None, hold=held)
    advice = stopped.WAITING if hold.state == Hold.State.WAITING else stopped.REJECTED.format(hold.note)
    return replace(review, message=stopped.message(call.name, objections, advice), hold=held)
