"""The filters behind the lists of runs and reflections, and what a run was told."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time

from django.db.models import OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from runs_app import signals
from runs_app.failures import selectors as failures
from runs_app.models import OUTSIDE, OWN_WORK, REVIEWABLE, Feedback, Reflection, Run, Sign, Status, Step
from runs_app.runs.blocks import as_text
from runs_app.runs.rollups import RUN_METADATA, RUN_TAGS, RUN_WORDS, run_counts
from thrice.core.agent_names import Slugs
from thrice.core.errors import Invalid
from thrice.core.redaction import mask_identifier
from thrice.core.search import check_status, matching
from thrice.core.text import storable

# How far back a session is read, for a turn that came without its history.
EARLIER_TURNS = 20
# The filters that ask for a kind of sign.
SHOWN = {"tool": Sign.Kind.CALLED.value, "broke": Sign.Kind.RULE.value, "pattern": Sign.Kind.PATTERN.value}
FEEDBACK = {
    "bad": ("Thumb down", Q(good=False)),
    "good": ("Thumb up", Q(good=True)),
    "comment": ("With a comment", ~Q(comment="")),
    "any": ("Either thumb", Q()),
}
MAX_METADATA = 20


def runs(
    agent: str = "",
    status: str = "",
    tag: str = "",
    q: str = "",
    unreviewed: bool = False,
    task_key: str = "",
    session: str = "",
    user: str = "",
    since: str = "",
    until: str = "",
    tool: str = "",
    broke: str | int | None = None,
    pattern: str | int | None = None,
    feedback: str = "",
    metadata: Sequence[str] = (),
) -> QuerySet[Run]:
    check_status(status, Status.values)
    wanted = {"agent": agent, "status": status, "task_key": task_key, "session": session, "user": user}
    found = Run.objects.filter(**{name: mask_identifier(value) for name, value in wanted.items() if value})
    start = _bound(since, time.min, "since") if since else None
    end = _bound(until, time.max, "until") if until else None
    if start and end and start > end:
        raise Invalid("The range ends before it begins.", "until")
    if start:
        found = found.filter(created_at__gte=start)
    if end:
        found = found.filter(created_at__lte=end)
    if unreviewed:
        found = found.filter(OWN_WORK, reviewed_at=None, erased_at=None, status__in=REVIEWABLE)
    if tool:
        found = failures.showing(found, SHOWN["tool"], storable(tool))
    for name, given in (("broke", broke), ("pattern", pattern)):
        if given is not None and given != "":
            text_of(name, given)
            found = failures.showing(found, SHOWN[name], int(given))
    if feedback:
        if feedback not in FEEDBACK:
            raise Invalid(f"Choose from {', '.join(FEEDBACK)}.", "feedback")
        found = found.filter(pk__in=Feedback.standing.filter(FEEDBACK[feedback][1]).values("run"))
    if len(metadata) > MAX_METADATA:
        raise Invalid(f"Filter by {MAX_METADATA} entries at most.", "metadata")
    for entry in filter(None, metadata):
        found = RUN_METADATA.having(found, storable(entry))
    return matching(RUN_TAGS.having(found, tag), q, *RUN_WORDS.fields)


def text_of(name: str, given: str | int) -> str:
    """Of the rule or the pattern that the filter `broke` or `pattern` names."""
    kind = SHOWN[name]
    if not re.fullmatch("[0-9]{1,18}", str(given)):
        raise Invalid(f"Give the id of a {kind}, like 12.", name)
    if not (texts := signals.texts_needed.ask(Run, kind=kind, ids=[int(given)])):
        raise Invalid(f"There is no {kind} {given}.", name)
    return str(texts[int(given)])


def _bound(text: str, on_a_day: time, field: str) -> datetime:
    """Reads an ISO 8601 day or time, in the workspace's zone unless it names another."""
    # In a query string, the + of an offset that was not escaped arrives as a space.
    text = re.sub(r"(?<=:\d\d)(\.\d+)? (?=\d\d:?\d\d$)", r"\1+", text.strip())
    try:
        is_day = len(text) <= len("2026-01-31")
        given = (
            datetime.combine(date.fromisoformat(text), on_a_day) if is_day else datetime.fromisoformat(text)
        )
        aware = given if given.tzinfo else timezone.make_aware(given)
    except ValueError:
        raise Invalid("Give a day like 2026-01-31, or a time like 2026-01-31T09:00.", field) from None
    # The first and the last year cannot be converted between zones, and PostgreSQL refuses some offsets.
    return aware.replace(year=min(max(aware.year, 2), 9998)).astimezone(UTC)


def next_unreviewed(run: Run) -> Run | None:
    """The next one down the list, starting again from the top at its end."""
    waiting = runs(unreviewed=True).exclude(pk=run.pk).only("pk").order_by("-pk")
    return waiting.filter(pk__lt=run.pk).first() or waiting.first()


def latest_of_agent(agent: OuterRef | None = None) -> QuerySet[Run]:
    """For a subquery. It uses a range, since with `=` PostgreSQL walks back through every agent's runs."""
    agent = agent or OuterRef("agent")
    return Run.objects.filter(agent__gte=agent, agent__lte=agent).order_by("-agent", "-pk")


def reflections(agent: str = "", q: str = "", status: str = "") -> QuerySet[Reflection]:
    wanted = {"agent": agent, "run__status": status}
    found = Reflection.objects.filter(**{name: value for name, value in wanted.items() if value})
    return matching(found, q, "text", "run__task_key")


def agents_with_runs() -> Slugs:
    counted = run_counts().values("agent").annotate(all=Sum("runs")).filter(all__gt=0)
    return counted.values_list("agent", flat=True)


def material_of(run: Run) -> list[str]:
    """What a run was given or learned about its task. Its agent's standing instructions are left out."""
    kinds = [Step.Kind.USER, Step.Kind.TOOL]
    told = list(run.steps.filter(kind__in=kinds).values_list("text", flat=True))
    told += said_elsewhere(run)
    if lines := _outside_prompt(run):
        standing = set(standing_prompt_of(run))
        told.append("\n".join(line for line in lines if line not in standing))
    given = [run.task, run.user, run.session, run.task_key, *run.tags, run.expected, run.extra, run.messages]
    given += [list(run.metadata.values()), run.expected_calls]
    return list(dict.fromkeys(as_text(each) for each in (*given, *told) if each))


def said_elsewhere(run: Run) -> list[str]:
    """What its user wrote that need not be in its steps: comments, and the requests of earlier turns."""
    earlier = Run.objects.filter(session=run.session, pk__lt=run.pk) if run.session else Run.objects.none()
    requests = earlier.order_by("-pk").values_list("task", flat=True)[:EARLIER_TURNS]
    return [*run.feedback.values_list("comment", flat=True), *requests]


def standing_prompt_of(run: Run) -> list[str]:
    """The lines of an outside agent's system prompt that it had for somebody else too.

    Such a prompt may mix the agent's instructions with a customer's details.
    """
    if not (lines := _outside_prompt(run)):
        return []
    others = Run.objects.filter(agent=run.agent).exclude(task_key=run.task_key).only("source")
    for field in ("user", "session"):
        others = others.exclude(**{field: value}) if (value := getattr(run, field)) else others
    # Runs that follow each other are often one customer's, so the oldest must have the line as well.
    for other in {others.order_by("pk").first(), others.order_by("pk").last()}:
        theirs = set(_outside_prompt(other)) if other else set()
        lines = [line for line in lines if line in theirs]
    return lines


def _outside_prompt(run: Run) -> list[str]:
    if run.source not in OUTSIDE:
        return []
    prompts = run.steps.filter(kind=Step.Kind.SYSTEM).values_list("text", flat=True)
    return [line for prompt in prompts for line in prompt.splitlines() if line.strip()]
