"""Times silent members out, applies rulings that are past undoing, and makes up for lost messages.

Every worker sweeps on a thread of its own, since silent members may be holding all of its other threads.
"""

from agents_app.models import PanelDecision
from agents_app.panels import decisions, selectors, turns
from runs_app.models import UNFINISHED
from thrice.core import faults

SECONDS = 2


def sweep() -> None:
    turns.time_out()
    decisions.apply_due_rulings()
    ended_turns = selectors.open_turns().exclude(run__status__in=UNFINISHED)
    unread = ended_turns.values_list("round__decision", flat=True)
    judging = PanelDecision.objects.filter(status__in=decisions.UNFINISHED, run__isnull=False)
    unwanted = judging.exclude(run__status__in=UNFINISHED).values_list("pk", flat=True)
    for pk in sorted({*unread, *unwanted}):
        with faults.contained(f"Advancing decision {pk}"):
            decisions.advance(pk)
