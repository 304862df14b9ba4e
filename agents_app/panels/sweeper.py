"""Finds what a lost message or a silent member left, and the rulings that can no longer be undone.

Every worker sweeps on a thread of its own, since silent members may be holding all of its other threads.
"""

from agents_app.models import PanelDecision
from agents_app.panels import decisions, selectors, turns
from runs_app.models import UNFINISHED

SECONDS = 2


def sweep() -> None:
    turns.time_out()
    decisions.apply_due_rulings()
    unread = (
        selectors.open_turns().exclude(run__status__in=UNFINISHED).values_list("round__decision", flat=True)
    )
    judging = PanelDecision.objects.filter(status__in=decisions.UNFINISHED, run__isnull=False)
    unwanted = judging.exclude(run__status__in=UNFINISHED).values_list("pk", flat=True)
    for pk in sorted({*unread, *unwanted}):
        decisions.advance(pk)
