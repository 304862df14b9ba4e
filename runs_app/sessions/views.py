from dataclasses import dataclass
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import render

from runs_app.feedback.selectors import Opinion, opinions
from runs_app.models import Run
from runs_app.reading import conversation
from runs_app.reading.texts import PREVIEW
from runs_app.runs.metadata import as_text
from runs_app.sessions import selectors
from runs_app.sessions.history import History
from thrice.core import paging
from thrice.core.agent_names import known_agents
from thrice.core.pages import Request, page, whole_number
from thrice.core.roles import Right

TURNS_AT_ONCE = 20
# A page ends early, after the turn that takes it past so many messages.
_MESSAGES_AT_ONCE = 200
# The labels of a very long session are read from its last turns.
_TURNS_LABELLED = 200


@dataclass
class Turn:
    number: int
    run: Run
    history: History
    conversation: conversation.Conversation
    opinion: Opinion | None
    reruns: list[Run]


@page(Right.READ)
def session_list(request: Request) -> HttpResponse:
    filters = {name: request.GET[name] for name in ("agent", "user", "q") if request.GET.get(name)}
    found = paging.newest_first(request, selectors.newest_turns(**filters))
    context = {
        "page": found,
        "sessions": selectors.summaries([(run.agent, run.session) for run in found.items]),
        "filters": filters,
        "agents": known_agents(),
    }
    return render(request, "runs_app/sessions/list.html", context)


@page(Right.READ)
def session_page(request: Request, agent: str) -> HttpResponse:
    """It begins at the turn `from`, or a little before that of `run`. Later turns are added as it is read."""
    name = request.GET.get("id", "")
    if not (order := selectors.order(agent, name)):
        raise Http404("There is no such session.")
    wanted = whole_number(request, "run")
    start = min(max(whole_number(request, "from") - 1, 0), len(order) - 1)
    needed = order.index(wanted) if wanted in order else start
    if needed >= TURNS_AT_ONCE + start:
        start = needed - 2
    turns = _turns(order, start, needed)
    address = selectors.url_of(agent, name)
    context = {"turns": turns, "address": address, "count": len(order), "preview": PREVIEW}
    if request.htmx and "from" in request.GET:
        return render(request, "runs_app/sessions/turns.html", context)
    context |= {
        "session": selectors.summaries([(agent, turns[0].run.session)])[0],
        "earlier": max(start - TURNS_AT_ONCE, 0) + 1,
        "others": [
            (slug, selectors.url_of(slug, name)) for slug in selectors.agents_of(name) if slug != agent
        ],
        **_labels(order),
    }
    return render(request, "runs_app/sessions/session.html", context)


def _turns(order: list[int], start: int, needed: int) -> list[Turn]:
    """From the index `start`, and at least as far as `needed`."""
    histories = selectors.histories(order, start, start + TURNS_AT_ONCE)
    runs = (
        Run.objects.defer("messages", "extra")
        .prefetch_related("reflections", "corrections")
        .in_bulk(histories)
    )
    reruns = list(Run.objects.filter(rerun_of__in=runs).only("status", "rerun_of").order_by("pk"))
    said = opinions(runs)
    turns: list[Turn] = []
    for index, (pk, history) in enumerate(histories.items(), start):
        if index > needed and sum(len(turn.conversation.turns) for turn in turns) > _MESSAGES_AT_ONCE:
            break
        shown = conversation.read(runs[pk], runs[pk].attempt_count, history.start, shared=True)
        again = [each for each in reruns if each.rerun_of_id == pk]
        turns.append(Turn(index + 1, runs[pk], history, shown, said.get(pk), again))
    return turns


def _labels(order: list[int]) -> dict[str, Any]:
    """What its turns are labelled with. A label that changes from turn to turn keeps each of its values."""
    runs = Run.objects.filter(pk__in=order[-_TURNS_LABELLED:]).order_by("created_at", "pk")
    rows = list(runs.values_list("user", "tags", "metadata"))
    values: dict[str, dict[str, None]] = {}
    for _, _, metadata in rows:
        for name, value in metadata.items():
            values.setdefault(name, {})[as_text(value)] = None
    return {
        "users": sorted({user for user, _, _ in rows} - {""}),
        "tags": sorted({tag for _, tags, _ in rows for tag in tags}),
        "metadata": [(name, list(each)) for name, each in values.items()],
    }
