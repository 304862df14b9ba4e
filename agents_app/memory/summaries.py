"""What a run was asked, sent and answered, for the notes of an agent that shares. It is never stored."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from agents_app.memory import copies
from agents_app.models import Effect
from runs_app.models import Run
from runs_app.runs.blocks import as_text
from thrice.core.fields import Head
from thrice.core.text import shorten

# More is read than is shown, so that a rule is recognised even where the cut falls inside it.
_READ = 1500
_CALLS_SHOWN = 3


@dataclass(frozen=True)
class Part:
    label: str
    text: str
    shown: int = 240


def work_of(runs: Collection[int]) -> dict[int, list[Part]]:
    """By the run's id."""
    if not runs:
        return {}
    sent = defaultdict(list)
    done = Effect.objects.filter(run__in=runs, state=Effect.State.DONE).order_by("pk")
    for run, tool, arguments in done.values_list("run", "tool", "arguments"):
        # The short arguments come first, so that a post's channel is not cut off after its text.
        given = sorted((f"{name}: {as_text(value)}" for name, value in arguments.items()), key=len)
        sent[run].append(Part(f"Sent with {tool}", ",\n".join(given)[:_READ]))
    found = Run.objects.filter(pk__in=runs, erased_at=None)
    return {
        run: [Part("Asked", task, 120), *sent[run][:_CALLS_SHOWN], Part("Answered", output)]
        for run, task, output in found.values_list("pk", Head("task", _READ), Head("output", _READ))
    }


def summary(work: Sequence[Part], turned_down: Sequence[copies.Original]) -> str:
    """One line, without any part that repeats a retired rule or a rejected lesson."""
    return " ".join(
        f"{part.label}: “{shorten(part.text, part.shown)}”"
        for part in work
        if part.text.strip() and not copies.copied(part.text, turned_down)
    )
