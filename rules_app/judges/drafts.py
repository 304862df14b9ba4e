"""Which judges `/check` asks about a draft."""

from collections.abc import Collection
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from rules_app.checks import evaluation
from rules_app.checks.evaluation import Review, Rules
from rules_app.checks.work import ToolUse, Work
from rules_app.delivery.selection import RuleSnapshot
from rules_app.judges import services
from rules_app.review_model.selectors import review_models
from runs_app.images.files import File
from thrice.core.roles import Actor, Role

Judges = Annotated[
    Literal["none", "enforced", "all"] | None,
    Field(description="Which judges to ask. With `messages` the default is `enforced`."),
]
Seconds = Annotated[
    float | None,
    Field(
        gt=0, le=services.MOST_SECONDS, description=f"How long they may take: {services.SECONDS} by default."
    ),
]


def review(
    actor: Actor,
    agent: str,
    rules: Rules,
    work: Work,
    call: ToolUse | None,
    *,
    judges: Judges = None,
    seconds: Seconds = None,
    images: Collection[File] = (),
) -> Review:
    """Each question that is left `unchecked` says why."""
    chosen = [rule for rule in rules if rule.judged and _is_chosen(rule, judges, work)]
    questions = dict.fromkeys(asked for rule in chosen for asked in evaluation.questions(rule, work, call))
    said, why = {}, 'It was not asked. Send "judges": "all" to have it asked.'
    if questions and actor.role == Role.VIEWER:
        why = "A viewer's token cannot have a model asked."
    elif questions and (provider := review_models().for_outside_runs(agent)):
        said = services.ask(actor, agent, provider, questions, seconds or services.SECONDS, images)
    elif questions:
        why = "No review model may read this agent's work. An admin chooses one on the agent's page."
    found = evaluation.review(rules, work, call, said)
    return replace(found, unchecked=[replace(each, why=each.why or why) for each in found.unchecked])


def _is_chosen(rule: RuleSnapshot, judges: Judges, work: Work) -> bool:
    if judges:
        return judges == "all" or (judges == "enforced" and rule.enforce)
    # A judge of a text would lack the conversation, and its caller may count on a quick and free answer.
    of_whole_calls = rule.check and rule.check.tools and not rule.check.argument
    return rule.enforce and bool(work.user or of_whole_calls)
