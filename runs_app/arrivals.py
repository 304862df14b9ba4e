"""Tells the apps above that runs have come in from agents that run elsewhere."""

from collections.abc import Callable, Sequence

from runs_app.models import Run
from thrice.core.listeners import Listeners

# The key in `Run.extra` for the id that came with the context that the run read.
RECEIPT = "receipt"
Listener = Callable[[Sequence[Run]], None]
on_arrival = Listeners[Sequence[Run]]()


def arrived(runs: Sequence[Run]) -> None:
    """Call it in the transaction that stores the runs, and again whenever more of one arrives."""
    on_arrival.tell(runs)
