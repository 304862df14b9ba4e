"""The filters of the list of runs: what there is to choose from, and how a chosen one reads."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.db.models import Sum
from django.utils.http import urlencode

from runs_app import signals
from runs_app.failures.models import EVER
from runs_app.failures.signs import SIGNS
from runs_app.models import Run, Sign, SignCount
from runs_app.runs import metadata, selectors
from thrice.core import redaction
from thrice.core.derived.tags import MAX_PAIR

# These have controls of their own in the filter bar.
IN_THE_BAR = ("q", "agent", "status", "unreviewed")
_LABELS = {"tool": "Called", "task_key": "Task", "since": "From", "until": "To"}
SELECTS = (
    ("tool", "Called the tool"),
    ("broke", "Broke the rule"),
    ("pattern", "Pattern"),
    ("feedback", "Feedback"),
)
INPUTS = (
    ("tag", "Tag"),
    ("metadata", "Metadata"),
    ("user", "User"),
    ("session", "Session"),
    ("task_key", "Task key"),
)
# Tags, users and metadata are offered from this many of the latest runs.
_LATEST = 500
_MOST = 100


@dataclass(frozen=True)
class Chip:
    name: str
    value: str
    label: str
    text: str
    # The query of the list without this filter.
    without: str


def pairs(filters: dict[str, Any]) -> list[tuple[str, str]]:
    """As they stand in an address, where `metadata` may come several times."""
    return [
        (name, each)
        for name, value in filters.items()
        for each in (value if isinstance(value, list) else [value])
    ]


def chips(filters: dict[str, Any]) -> list[Chip]:
    given = pairs(filters)
    return [
        Chip(
            name, value, *_wording(name, value), urlencode([pair for pair in given if pair != (name, value)])
        )
        for name, value in given
        if name not in IN_THE_BAR
    ]


def _wording(name: str, value: str) -> tuple[str, str]:
    label = _LABELS.get(name, name.capitalize())
    if name == "metadata":
        label, _, value = value.partition("=")
    elif name == "feedback":
        value = selectors.FEEDBACK[value][0]
    elif name in ("broke", "pattern"):
        value = selectors.text_of(name, value)
    return label, value


def offered(filters: dict[str, Any]) -> dict[str, list[tuple[str, str]]]:
    """By filter, each value with its label: the commonest for the chosen agent, and the one in use."""
    agent = filters.get("agent", "")
    SIGNS.catch_up()
    found = {name: _shown(kind, agent) for name, kind in selectors.SHOWN.items()}
    found["feedback"] = {value: label for value, (label, _) in selectors.FEEDBACK.items()}
    latest = list(selectors.runs(agent).order_by("-pk").values_list("tags", "user", "metadata")[:_LATEST])
    entries = (f"{name}={metadata.as_text(value)}" for *_, some in latest for name, value in some.items())
    for name, values in {
        "tag": (tag for tags, *_ in latest for tag in tags),
        "user": (user for _, user, _ in latest if user),
        "metadata": (entry for entry in entries if len(entry) <= MAX_PAIR and redaction.MASK not in entry),
    }.items():
        found[name] = {value: value for value in sorted(dict(Counter(values).most_common(_MOST)))}
    for name in selectors.SHOWN.keys() & filters.keys():
        found[name].setdefault(filters[name], _wording(name, filters[name])[1])
    return {name: list(values.items()) for name, values in found.items()}


def _shown(kind: str, agent: str) -> dict[str, str]:
    counted = SignCount.objects.filter(agent__in=[agent] if agent else selectors.agents_with_runs())
    rows = counted.filter(kind=kind, day=EVER).values_list("subject").annotate(all=Sum("runs"))
    runs = dict(rows.order_by("-all", "subject")[:_MOST])
    if kind == Sign.Kind.CALLED:
        return {tool: tool for tool in sorted(runs)}
    texts = signals.texts_needed.ask(Run, kind=kind, ids=[*map(int, runs)])
    return {key: texts[int(key)] for key in runs if int(key) in texts}
