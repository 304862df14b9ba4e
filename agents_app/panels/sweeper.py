"""Times silent members out, applies rulings that are past undoing, and makes up for lost messages.

Every worker sweeps on a thread of its own, since silent members may be holding all of its other threads.
"""

from agents_app.models import PanelDecision
from agents_app.panels import decisions, selectors, turns
from thrice.core import set_aside
from thrice.core.models import Loop

SECONDS = 2


def sweep() -> None:
    turns.time_out()
    decisions.apply_due_rulings()
    ready = set_aside.skip(Loop.PANELS, selectors.ready_to_advance())
    for pk in ready.order_by("pk").values_list("pk", flat=True):
        with set_aside.on_error(Loop.PANELS, PanelDecision, pk):
            decisions.advance(pk)
