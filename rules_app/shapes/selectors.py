"""Reads an agent's tools from a bounded number of its recorded calls, and from the tools that are set up."""

import json
from collections import defaultdict
from functools import lru_cache
from typing import cast

from django.db.models import F, Sum
from django.utils.functional import SimpleLazyObject

from rules_app import signals
from rules_app.checks import results
from rules_app.checks.work import arguments_in
from rules_app.shapes import links
from rules_app.shapes.inference import Shape, declared, infer
from rules_app.shapes.links import Call, ToolShape
from runs_app.failures import selectors as failures
from runs_app.failures.models import EVER
from runs_app.models import Run, Sign, SignCount, Step, Toolset
from runs_app.runs import selectors as run_selectors
from runs_app.runs.messages import exchanges
from runs_app.runs.records import StepRecord
from thrice.core import erasures
from thrice.core.fields import Head
from thrice.core.redaction import mask_secrets

_LATEST_RUNS = 60
# A tool that few of those called is looked for in older runs.
_RUNS_OF_A_TOOL = 6
_MOST_LOOKED_FOR = 20
_MOST_STEPS = 4000
_LONGEST_RESULT = 60_000


def shapes(agent: str, run: Run | None = None) -> dict[str, ToolShape]:
    """By name, for one agent or for all. `run` is read whatever its age. Callers must not change them."""
    latest = run_selectors.runs(agent).order_by("-pk").values_list("intent", "tool_calls", "status").first()
    schemas = signals.tool_schemas_needed.ask(Run, agent=agent)
    # A form asks again at every choice. They are read afresh after a new run or call, or an erasure.
    state = (latest, erasures.latest(), run and run.tool_calls)
    return _shapes(agent, run.pk if run else None, json.dumps(schemas), state)


def when_needed(agent: str) -> dict[str, ToolShape]:
    """`shapes`, read only once they are looked at. Most rules are plainly not about a tool."""
    return cast(dict[str, ToolShape], SimpleLazyObject(lambda: shapes(agent)))


@lru_cache(maxsize=16)
def _shapes(agent: str, run: int | None, set_up: str, state: object) -> dict[str, ToolShape]:
    conversations = _sample(agent, run)
    read = Run.everything.filter(pk__in=conversations)
    tasks = dict(read.values_list("pk", "task_key"))
    offered = Toolset.objects.filter(pk__in=read.order_by("-pk").values("toolset")[:1]).first()
    schemas = {each["name"]: each["parameters"] for each in offered.definitions} if offered else {}
    schemas |= json.loads(set_up)
    calls: dict[str, list[tuple[Call, str]]] = defaultdict(list, {name: [] for name in schemas})
    for pk, conversation in conversations.items():
        for call in conversation:
            calls[call.tool].append((call, tasks[pk]))
    whole = {}
    for name, made in calls.items():
        # The arguments of a call that failed may be misspelt.
        sound = [(call, task) for call, task in made if not call.failed]
        arguments = infer([(call.args, task) for call, task in sound or made])
        returned = [(call.result, task) for call, task in sound if call.result is not None]
        # A result that is too long to read whole is text here, and must not hide the fields of the others.
        result = infer([pair for pair in returned if isinstance(pair[0], dict | list)] or returned)
        whole[name] = Shape(fields={"args": declared(schemas.get(name), arguments), "result": result})
    found = links.find(list(conversations.values()), whole)
    return {
        name: ToolShape(name, both.fields["args"], both.fields["result"], found[name], len(calls[name]))
        for name, both in sorted(whole.items())
        if name
    }


def _sample(agent: str, run: int | None) -> dict[int, list[Call]]:
    """By run, its calls."""
    called = failures.signs().filter(kind=Sign.Kind.CALLED, **({"agent": agent} if agent else {}))
    calling = run_selectors.runs(agent).filter(tool_calls__gt=0).order_by("-pk")
    latest = list(calling.values_list("pk", flat=True)[:_LATEST_RUNS])
    conversations = _calls_of([run]) if run else {}
    conversations |= _calls_of(latest)
    counts = SignCount.objects.filter(kind=Sign.Kind.CALLED, day=EVER, **({"agent": agent} if agent else {}))
    read = [{call.tool for call in calls} for calls in conversations.values()]
    known = counts.values_list("subject").annotate(total=Sum("runs")).order_by("-total", "subject")
    scarce = [tool for tool, runs in known if sum(tool in each for each in read) < min(runs, _RUNS_OF_A_TOOL)]
    older = {
        pk
        for tool in scarce[:_MOST_LOOKED_FOR]
        for pk in called.filter(subject=tool)
        .order_by("-run_id")
        .values_list("run", flat=True)[:_RUNS_OF_A_TOOL]
    }
    return conversations | _calls_of(list(older - conversations.keys()))


def _calls_of(runs: list[int]) -> dict[int, list[Call]]:
    rows = Step.objects.filter(run__in=runs, attempt=F("run__attempt_count"), kind__in=("assistant", "tool"))
    columns = rows.order_by("-run_id", "position").values_list(
        "run", "kind", Head("text", _LONGEST_RESULT), "data", "is_error"
    )
    steps = defaultdict(list)
    for pk, kind, text, data, failed in columns[:_MOST_STEPS]:
        steps[pk].append(StepRecord(kind, text, "", data, failed))
    return {pk: _calls_in(each) for pk, each in steps.items()}


def _calls_in(steps: list[StepRecord]) -> list[Call]:
    answers = {id(call): result for call, result in exchanges(steps)}
    calls = []
    for call in (call for step in steps for call in step.data.get("calls", [])):
        answer = answers.get(id(call))
        failed = bool(answer and (answer.is_error or answer.data.get("not_made")))
        # A secret may be known only by the name of its field.
        arguments = mask_secrets(arguments_in(call["arguments"]))
        result = mask_secrets(results.parsed(answer.text)) if answer else None
        calls.append(Call(call["name"], arguments, result, failed))
    return calls
