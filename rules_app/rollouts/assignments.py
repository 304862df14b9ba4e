"""Finds a task's sides when its rules are chosen, and records them when its receipt is issued."""

from collections.abc import Collection, Sequence

from django.db.models import Min, Q

from rules_app.models import Assignment
from rules_app.rollouts.sides import Side, Split
from runs_app.models import OUTSIDE, PANEL_TAG, Run
from runs_app.runs.records import task_key_for
from thrice.core.redaction import mask_identifier


def split_for(agent: str, task: str, task_key: str, session: str, runs: Collection[int] = ()) -> Split:
    """`runs` are of the same conversation, whether or not it has a session."""
    task_key, session = (mask_identifier(key.strip()) for key in (task_key, session))
    # An agent that passes only a task key often makes it the id of its conversation.
    if begun := _begun(agent, session or task_key, runs):
        return begun
    return Split.of(task_key or session or (task.strip() and task_key_for(task)))


def _begun(agent: str, session: str, runs: Collection[int] = ()) -> Split | None:
    """The sides on which the conversation began, if an earlier turn had any."""
    turns = Q(pk__in=runs) | (Q(agent=agent, session=session) if session else Q())
    found = Assignment.objects.filter(run__in=Run.everything.filter(turns), doubt="")
    rows = list(found.values_list("rule", "share", "draw").annotate(first=Min("run")).order_by("-first"))
    return Split(rows[-1][2], {rule: share for rule, share, *_ in rows}) if rows else None


def assign(run: Run, sides: Sequence[Side], draw: int | None) -> None:
    """A member's turn on a panel is not the agent's own work, so it is in no comparison."""
    if not sides or (PANEL_TAG in run.tags and run.source not in OUTSIDE):
        return
    doubt = _doubt(run, draw) if run.source in OUTSIDE else ""
    Assignment.objects.bulk_create(
        Assignment(
            run=run,
            rule_id=side["id"],
            version=side["version"],
            draw=draw,
            share=side["share"],
            given=side["side"] == "with",
            doubt=doubt,
        )
        for side in sides
    )


def _doubt(run: Run, draw: int | None) -> str:
    """It never depends on the side, or leaving runs out would itself tilt the comparison."""
    if draw is None:
        return Assignment.Doubt.NO_KEY
    if begun := _begun(run.agent, run.session):
        own = draw == begun.draw
    elif draw in (Split.of(run.task_key).draw, Split.of(run.session).draw):
        own = True
    else:
        # Fetched by the task's words alone, which can differ from one run of the task to the next.
        same_task = Run.objects.filter(agent=run.agent, task_key=run.task_key)
        others = Assignment.objects.filter(run__in=same_task, doubt="").exclude(draw=draw)
        own = draw == Split.of(task_key_for(run.task)).draw and not others.exists()
    return "" if own else Assignment.Doubt.OTHER_TASK
