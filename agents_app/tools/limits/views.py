from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render

from agents_app.tools.limits import log, targets
from runs_app.runs import selectors as run_selectors
from thrice.core import paging
from thrice.core.pages import Request, page
from thrice.core.roles import Right

_TARGETS_SHOWN = 50


@page(Right.READ)
def action_log(request: Request) -> HttpResponse:
    filters = {name: request.GET[name] for name in ("tool", "agent", "target", "q") if request.GET.get(name)}
    status = request.GET.get("status", "")
    tools = list(targets.acting_tools())
    chosen = next((tool for tool in tools if tool.name == filters.get("tool")), None)
    today = [targets.counters(tool) for tool in ([chosen] if chosen else tools)]
    metric, ranked = targets.ranked(chosen) if chosen and chosen.target_field else (None, [])
    counts = dict(log.find(**filters).values_list("state").annotate(count=Count("pk")))
    context = {
        "page": paging.newest_first(request, log.find(status=status, **filters)),
        "filters": filters,
        "status": status,
        "tabs": [
            ("", "All", sum(counts.values())),
            *((value, label, counts.get(value, 0)) for value, label in log.State.choices),
        ],
        "agents": run_selectors.agent_slugs(),
        "tools": tools,
        "chosen": chosen,
        "today": [row for row in today if chosen or row.tool.limited or row.used or row.failed],
        "metric": metric,
        "targets": ranked[:_TARGETS_SHOWN],
        "more_targets": max(0, len(ranked) - _TARGETS_SHOWN),
    }
    return render(request, "agents_app/tools/limits/log.html", context)
