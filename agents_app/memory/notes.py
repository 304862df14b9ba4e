"""Daily notes: what Thrice writes down as things happen, and what agents and people add."""

from collections import Counter
from datetime import date, timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from agents_app.memory import copies
from agents_app.models import Agent, Note, Tool
from agents_app.tools import built_in
from rules_app.models import Correction, Rule, RuleVersion
from runs_app.models import Run, Status, Step
from thrice.core import audit, clock
from thrice.core.errors import Conflict, Invalid
from thrice.core.redaction import mask_secrets
from thrice.core.roles import Actor, Right
from thrice.core.search import matching

LONGEST = 1000
OF_A_RUNS_END = (Note.Kind.DID, Note.Kind.FAILED)
_MOST_IN_A_RUN = 20
_ENDINGS: dict[str, tuple[str, str]] = {
    Status.SUCCEEDED: (Note.Kind.DID, "succeeded"),
    Status.FAILED: (Note.Kind.FAILED, "failed"),
    Status.ERRORED: (Note.Kind.FAILED, "stopped on an outside fault"),
    Status.CANCELLED: (Note.Kind.DID, "was cancelled"),
}


def of_agent(slug: str) -> QuerySet[Any]:
    """Rows have their run's `verdict`, which `wording` needs."""
    own = Note.objects.filter(agent__in=["", slug]).exclude(correction__withdrawn=True)
    return own.annotate(verdict=F("run__verdict"))


def find(slug: str, q: str = "") -> QuerySet[Any]:
    """For people, who may also read the `task` of each note's run."""
    return matching(of_agent(slug).annotate(task=F("run__task")), q, "text", "run__task")


def standing(slug: str) -> QuerySet[Any]:
    return of_agent(slug).filter(struck_by="")


def recent(slug: str) -> QuerySet[Any]:
    """Those that a run may read: today's and yesterday's."""
    today = clock.today()
    return standing(slug).filter(day__range=(today - timedelta(days=1), today))


def wording(note: Any) -> str:
    if note.kind == Note.Kind.NOTE:
        return f"{'You' if note.run_id else note.author} noted: {note.text}"
    judged = note.verdict is not None and note.kind in OF_A_RUNS_END
    return (
        f"{note.text} A person judged it {'good' if note.verdict else 'bad'}." if judged else str(note.text)
    )


def line(note: Any) -> str:
    return f"- {timezone.localtime(note.created_at):%H:%M} {wording(note)}"


def days(slug: str) -> list[date]:
    return list(standing(slug).order_by("day").values_list("day", flat=True).distinct())


def as_markdown(slug: str, day: date) -> str:
    return "".join(f"{line(note)}\n" for note in standing(slug).filter(day=day).order_by("pk"))


def one_line(text: str) -> str:
    """Joins the lines, so that remembered text cannot pose as a heading of the prompt."""
    text = " ".join(text.split())
    if not 0 < len(text) <= LONGEST:
        raise Invalid(f"Write from 1 to {LONGEST:,} characters.", "text")
    return text


@transaction.atomic
def take(actor: Actor, slug: str, text: str, *, run: Run | None = None, lasting: bool = False) -> Note:
    """A note by a reviewer, or by the agent in one of its runs."""
    text = one_line(text)
    if run is None:
        actor.require(Right.CURATE)
    else:
        text = mask_secrets(text)
        copies.refuse(text, run, "A note")
        taken = Note.objects.filter(run=run, kind=Note.Kind.NOTE)
        if same := taken.filter(text=text).first():
            return same
        if taken.count() >= _MOST_IN_A_RUN:
            raise Conflict(f"A run may take {_MOST_IN_A_RUN} notes at most.")
    note = Note.objects.create(
        agent=slug, kind=Note.Kind.NOTE, text=text, author=actor.name, run=run, lasting=lasting
    )
    audit.record(actor, "note.taken", note, agent=slug)
    return note


@transaction.atomic
def strike(actor: Actor, note: Note, struck: bool = True) -> Note:
    """A struck note stays on the page, and no run reads it."""
    actor.require(Right.CURATE)
    if struck != bool(note.struck_by):
        note.struck_by = actor.name if struck else ""
        note.save(update_fields=["struck_by"])
        audit.record(actor, "note.struck" if struck else "note.restored", note)
    return note


def run_ended(run: Run) -> None:
    """Notes how it ended, its tools and what failed, in words that an admin or Thrice chose."""
    if run.execution.read_only:
        return
    kind, ending = _ENDINGS.get(run.status, (Note.Kind.DID, "finished"))
    said = [f"Run {run.pk} {ending}."]
    if run.tool_calls:
        # A step can have any name that the model or the caller made up, which may be a customer's.
        real = Q(name__in=Tool.objects.values("name")) | Q(name__in=built_in.names())
        done = run.steps.filter(real, kind=Step.Kind.TOOL, is_error=False).exclude(data__has_key="stopped")
        names = done.values_list("name", flat=True)
        called = [name + f" ×{n}" * (n > 1) for name, n in Counter(names).most_common(5)]
        said += [f"Called {', '.join(called)}."] * bool(called)
    if run.status == Status.FAILED:
        findings = run.attempts.values_list("findings", flat=True).last() or []
        causes = ["its budget"] if run.over_budget else [one["name"] for one in findings if not one["passed"]]
        said += [f"It failed on: {', '.join(dict.fromkeys(causes))}."] * bool(causes)
    Note.objects.create(agent=run.agent, kind=kind, text=" ".join(said), run=run)


def corrected(correction: Correction) -> None:
    run = correction.run
    if correction.by_person and Agent.objects.filter(slug=run.agent).exists():
        fate = f"It is now rule {correction.rule_id}." if correction.rule_id else "It is not a rule."
        text = f"{correction.author} corrected run {run.pk} (correction {correction.pk}). {fate}"
        Note.objects.create(
            agent=run.agent, kind=Note.Kind.CORRECTED, text=text, run=run, correction=correction
        )


def rule_changed(version: RuleVersion) -> None:
    """A draft leaves no trace, since no agent knows of it."""
    before = None
    if version.number > 1:
        earlier = RuleVersion.objects.filter(rule=version.rule_id, number=version.number - 1)
        before = earlier.filter(status=Rule.Status.ACTIVE).values_list("agent", "text", named=True).first()
    if version.status != Rule.Status.ACTIVE:
        change = "retired" if before else ""
    elif before is None or before.agent != version.agent:
        change = "added"
    else:
        change = "reworded" if before.text != version.text else ""
    if change:
        text = f"Rule {version.rule_id} was {change} by {version.author}."
        Note.objects.create(agent=version.agent, kind=Note.Kind.RULE, text=text, rule_id=version.rule_id)
