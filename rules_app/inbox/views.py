from typing import Any, NamedTuple

from django.contrib import messages
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from rules_app.corrections.forms import CorrectionForm
from rules_app.inbox import kinds, selectors, services, summaries
from rules_app.inbox.forms import DecisionForm
from rules_app.inbox.groups.inbox_items import next_run
from rules_app.inbox.inbox_items import CORRECT, RunItems
from rules_app.inbox.services import undo_decision
from rules_app.inbox.wording import kind_of
from rules_app.models import Comment, Decision, FailureGroup, Mark
from rules_app.rules.selectors import form_suggestions
from runs_app.runs import lists
from thrice.core import clock, paging
from thrice.core.agent_names import known_agents
from thrice.core.errors import Invalid
from thrice.core.pages import Request, action, came_from, onward, page, warn, whole_number
from thrice.core.roles import Right

_FILTERS = ("kind", "view", "agent", "assignee", "q")


class _Place(NamedTuple):
    """An item, and the page that lists it."""

    key: str | None
    cursor: int | None


def _next_of_group(query: QueryDict, after: int) -> lists.Place | None:
    try:
        _, record = kinds.resolve(query.get("item", ""))
    except Http404:
        return None
    return next_run(record, after) if isinstance(record, FailureGroup) else None


@lists.lists_runs(_next_of_group)
@page(Right.READ)
def inbox(request: Request) -> HttpResponse:
    filters: dict[str, Any] = {name: request.GET[name] for name in _FILTERS if request.GET.get(name)}
    if group := whole_number(request, "group"):
        filters["group"] = group
    queue = selectors.Queue(**filters, snoozed=bool(request.GET.get("snoozed")))
    found = paging.in_order(request, queue)
    key = request.GET.get("item") or "0"
    # A number is a place on the page.
    if key.isdecimal() and len(key) < 4:
        key = found.items[min(int(key), len(found.items) - 1)].key if found.items else ""
    before, after = _neighbours(queue, found, key)
    # A decision takes this item out, so the one after it moves up onto this page.
    then = after._replace(cursor=found.cursor or None) if after else before
    keys = [item.key for item in found.items]
    if after and key in keys and kind_of(key) == "group":
        # Deciding a group takes runs from the others, and so changes which of them is next.
        then = _Place(str(keys.index(key)), found.cursor or None)
    context = {
        "page": found,
        "filtered": bool(filters or queue.snoozed),
        "views": [(view, kinds.VIEWS[view], count) for view, count in queue.counts_by_view.items()],
        "only": queue.only and queue.only[0],
        "only_count": queue.only and paging.count_up_to(queue.only[1], queue.cap),
        "of_group": FailureGroup.objects.filter(pk=queue.group).first() if queue.group else None,
        "cap": queue.cap,
        "total": sum(queue.capped_counts.values()),
        "nobody": selectors.NOBODY,
        "before": before,
        "after": after,
        "then": then or _Place(None, None),
        "undoable": selectors.last_undoable(request.actor),
    }
    try:
        context |= item_context(key) if key else {}
    except Http404:
        context["gone"] = True
    if "key" not in context:
        context |= {"agents": known_agents(), "people": selectors.assignable()}
    return render(request, "rules_app/inbox/inbox.html", context)


def _neighbours(
    queue: selectors.Queue, found: paging.Page[selectors.Item], key: str
) -> tuple[_Place | None, _Place | None]:
    """The items before and after this one, which may be on other pages."""
    keys, start = [item.key for item in found.items], found.cursor
    at = keys.index(key) if key in keys else -1

    def place(position: int) -> _Place | None:
        if 0 <= position < len(keys):
            return _Place(keys[position], start or None)
        cursor = max(0, start - paging.PAGE_SIZE) if position < 0 else found.next_cursor
        if cursor is None or cursor == start:
            return None
        beyond = queue[start + position : start + position + 1]
        return _Place(beyond[0].key, cursor or None) if beyond else None

    return place(max(at, 0) - 1), place(at + 1)


def item_context(key: str) -> dict[str, Any]:
    """What an item's template needs, in the inbox or on the page of the record itself."""
    kind, record = kinds.resolve(key)
    context = kind.context(record)
    about = {"kind": kind.name, "item_id": record.pk}
    mark = Mark.objects.filter(**about).select_related("assignee").first()
    return {
        **context,
        **form_suggestions(),
        "key": key,
        "kind": kind,
        "form": DecisionForm(initial=context["initial"]),
        "correction_form": CorrectionForm(None, record) if isinstance(kind, RunItems) else None,
        "decide_url": reverse("inbox-decide", args=[key]),
        "comments": Comment.objects.filter(**about).order_by("pk"),
        "mark": mark,
        "snoozed": mark and mark.snoozed_until and mark.snoozed_until > clock.now(),
        "people": selectors.assignable(),
    }


@action(Right.TRIAGE)
def decide(request: Request, key: str) -> HttpResponse:
    kind, record = kinds.resolve(key)
    asked, _, then = request.POST.get("action", "").partition("+")
    correcting = isinstance(kind, RunItems) and asked == CORRECT
    form: CorrectionForm | DecisionForm
    if correcting:
        form = CorrectionForm(request.POST, record)
    else:
        form = DecisionForm(request.POST, initial=kind.context(record)["initial"])

    def save(_: dict[str, Any]) -> HttpResponse:
        values = {"entry": form.entry()} if isinstance(form, CorrectionForm) else form.values()
        decision = services.decide(request.actor, key, asked, values)
        announce(request, decision)
        warn(request, services.warnings_about(decision, values))
        made = [change["rule"] for change in decision.changes if "rule" in change]
        if then == "check" and made:
            return redirect("rule-check", made[0])
        return redirect(onward(request))

    if saved := form.submit(save):
        return saved
    refused = {"correction_form" if correcting else "form": form, "then_url": onward(request)}
    return form.show(request, "rules_app/inbox/refused.html", **item_context(key) | refused)


@action(Right.TRIAGE)
def act_on_items(request: Request) -> HttpResponse:
    keys, asked = request.POST.getlist("items"), request.POST.get("action", "")
    if asked == "assign":
        outcome = services.assign(request.actor, keys, request.POST.get("assignee", ""))
    elif asked.startswith("snooze"):
        days = asked.removeprefix("snooze-")
        if not (days.isdecimal() and len(days) < 5):
            raise Invalid("Say for how many days.")
        outcome = services.snooze(request.actor, keys, int(days))
    else:
        # A button of the bulk bar, such as `failed:good`, is for the ticked items of one kind.
        kind, _, asked = asked.rpartition(":")
        keys = [key for key in keys if kind in ("", kind_of(key))]
        outcome = services.decide_all(request.actor, keys, asked, request.POST.getlist("stamps"))
    announce(request, outcome.decision)
    if outcome.refused:
        reasons = list(dict.fromkeys(outcome.refused.values()))
        messages.warning(request, f"{len(outcome.refused)} passed over. {' '.join(reasons[:3])}")
    return redirect(onward(request))


@action(Right.TRIAGE)
def comment(request: Request, key: str) -> HttpResponse:
    services.comment(request.actor, key, request.POST.get("comment", ""))
    return redirect(onward(request))


@action(Right.TRIAGE)
def undo(request: Request, pk: int) -> HttpResponse:
    decision = undo_decision(request.actor, get_object_or_404(Decision, pk=pk))
    messages.success(request, f"{summaries.UNDONE} {decision}", extra_tags=f"undone:{decision.pk}")
    in_inbox = decision.item and reverse("inbox") in came_from(request)
    if not in_inbox:
        return redirect(came_from(request))
    query = QueryDict(request.POST.get("query", "").removeprefix("?"), mutable=True)
    query["item"] = decision.item
    return redirect(f"{reverse('inbox')}?{query.urlencode()}")


@page(Right.READ)
def decisions(request: Request) -> HttpResponse:
    found = paging.newest_first(request, selectors.decisions(request.GET.get("q", "")))
    rows = list(zip(found.items, summaries.lines_of(found.items), strict=True))
    return render(request, "rules_app/inbox/decisions.html", {"page": found, "rows": rows})


def announce(request: Request, decision: Decision) -> None:
    """Shows what was decided, with a button to undo it."""
    messages.success(request, str(decision), extra_tags=f"undo:{decision.pk}")
