"""A model's opinion on whether two similar rules conflict. It can add a conflict, and never removes one."""

from collections.abc import Iterator

from rules_app.models import RulePair
from rules_app.review_model.jobs import Job
from rules_app.review_model.selectors import WORKSPACE, ReviewModels
from rules_app.rules import conflicts
from runs_app.runs.blocks import as_text
from thrice.core import set_aside
from thrice.core.models import Loop
from thrice.core.text import shorten
from thrice.llm.replies import YES_OR_NO, read_verdict

_QUESTION = """\
An AI agent has been given these two rules.

A: {a}
B: {b}

Do they contradict each other, so that it cannot follow both? Rules that say the same thing do not.

Reply with one JSON object and nothing else. It has two keys:
"reason": one sentence
"conflict": true or false"""


def jobs(models: ReviewModels) -> Iterator[Job]:
    """One pair for each combination of the two rules' agents."""
    pairs = set_aside.skip(Loop.REVIEW, conflicts.live_pairs())
    unasked = pairs.filter(model_sees_conflict=None, opinion="", both_kept=False)
    for older, newer in unasked.values_list("older__agent", "newer__agent").distinct():
        agent = _reader({older, newer} - {""}, models)
        if agent is not None and (pair := unasked.filter(older__agent=older, newer__agent=newer).first()):
            yield _job(pair, agent)


def _reader(scopes: set[str], models: ReviewModels) -> str | None:
    """An agent that has a review model, and to which both rules apply."""
    if len(scopes) > 1:
        # One of the rules has moved to another agent, and the pair is about to be closed.
        return None
    candidates = scopes or [WORKSPACE, *sorted(models.own), *sorted(models.chosen)]
    return next((agent for agent in candidates if models.provider_for(agent)), None)


def _job(pair: RulePair, agent: str) -> Job:
    def save(reply: str, problem: str) -> None:
        sees, said = read_verdict(reply, "conflict", YES_OR_NO)
        reason = shorten(as_text(said.get("reason")), 400)
        opinion = reason if sees is not None else problem or "Its reply held no yes or no."
        RulePair.objects.filter(pk=pair.pk, fingerprint=pair.fingerprint).update(
            model_sees_conflict=sees, opinion=opinion
        )

    def question() -> str:
        return _QUESTION.format(a=pair.older.full_text, b=pair.newer.full_text)

    return Job(agent, (RulePair, pair.pk), "draft", question, save)
