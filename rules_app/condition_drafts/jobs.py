"""The review model's questions about conditions, and what becomes of its replies."""

from collections.abc import Iterator

from django.db.models import Min

from rules_app.checks.kinds import Check
from rules_app.condition_drafts import prompt, selectors, vetting
from rules_app.condition_drafts.evidence import Grounds
from rules_app.condition_drafts.vetting import Verdict
from rules_app.models import ConditionDraft, Rule
from rules_app.review_model.jobs import Job
from rules_app.review_model.selectors import ReviewModels
from rules_app.rules import selectors as rule_selectors
from rules_app.rules import services as rules
from thrice.core import set_aside
from thrice.core.models import Loop
from thrice.core.roles import Actor, Role

Status = ConditionDraft.Status


def jobs(models: ReviewModels) -> Iterator[Job]:
    """Each agent's oldest, so that one draft's tries follow each other and share their beginning."""
    waiting = set_aside.skip(Loop.REVIEW, selectors.waiting(models))
    oldest = waiting.values("agent").annotate(first=Min("pk")).values("first")
    drafts = {draft.agent: draft for draft in ConditionDraft.objects.filter(pk__in=oldest)}
    for rule, agent in selectors.corrected_and_unchecked(models):
        if agent not in drafts and not selectors.unreadable(agent, models):
            drafts[agent] = ConditionDraft(rule=rule, agent=agent, **selectors.words_of(rule))
    return (_job(draft, models) for draft in drafts.values())


def _job(draft: ConditionDraft, models: ReviewModels) -> Job:
    grounds, verdict = Grounds(draft), Verdict(final=True)

    def question() -> str | None:
        verdict.problem = selectors.unreadable(draft.agent, models) or selectors.toolless(
            grounds.tools, draft.agent
        )
        if verdict.problem or not (draft.pk or _worth_asking(grounds)):
            return None
        asked = prompt.question(draft.full_text, grounds.tools, grounds.mistakes)
        if not draft.tries:
            return asked
        missed = grounds.mistake_of(grounds.missed) if grounds.missed else None
        return asked + prompt.again(draft.check_spec and Check(**draft.check_spec), draft.problem, missed)

    def weigh(reply: str) -> None:
        nonlocal verdict
        verdict = vetting.vet(reply, grounds)
        spec = verdict.check and verdict.check.stored()
        # The next question would be this one again, and would get the same reply.
        stuck = (spec, verdict.problem) == (draft.check_spec, draft.problem)
        draft.tries, draft.check_spec = draft.tries + 1, spec
        draft.model = selectors.model_name(models.provider_for(draft.agent))
        verdict.final |= stuck or draft.tries >= selectors.MOST_TRIES

    def save(reply: str, fault: str) -> None:
        _save(draft, verdict, fault)

    row = (ConditionDraft, draft.pk) if draft.pk else (Rule, draft.rule_id or 0)
    return Job(draft.agent, row, "draft", question, save, steady=True, weigh=weigh)


def _worth_asking(grounds: Grounds) -> bool:
    """Unasked, a model is spent only on a wrong call, and only if the rule's words suggest nothing."""
    on_a_call = any(mistake.call for mistake in grounds.mistakes)
    return bool(on_a_call and grounds.rule and not rule_selectors.suggested_check(grounds.rule))


def _save(draft: ConditionDraft, verdict: Verdict, fault: str) -> None:
    rows = ConditionDraft.objects.select_for_update()
    # Asking again replaces the row, so this reply may be to a question that nobody waits for now.
    stored = rows.filter(**{"pk": draft.pk} if draft.pk else {"rule": draft.rule}).first()
    if (stored and stored.pk) != draft.pk:
        return
    draft.problem, draft.missed = fault or verdict.problem, verdict.missed
    if fault:
        draft.model = ""
    if verdict.tally:
        draft.status, draft.figures = Status.OFFERED, verdict.tally.stored()
        draft.complete, draft.corrected = verdict.complete, verdict.corrected
        draft.rule = draft.rule or _draft_rule(draft)
    elif verdict.final:
        draft.status = Status.NONE
    draft.save()


def _draft_rule(draft: ConditionDraft) -> Rule:
    """No agent reads it, and its check does nothing, until a person activates it."""
    return rules.create_rule(
        Actor(draft.asked_by, Role.REVIEWER),
        draft.text,
        heading=draft.heading,
        category="From playbooks",
        agent=draft.agent,
        tags=draft.tags,
        status=Rule.Status.DRAFT,
        check_spec=draft.check_spec,
    )
