from django.http import HttpResponse
from django.shortcuts import render

from runs_app.feedback import selectors, services
from thrice.core import paging
from thrice.core.agent_names import known_agents
from thrice.core.pages import Request, page
from thrice.core.roles import Right


@page(Right.READ)
def feedback_list(request: Request) -> HttpResponse:
    filters = {name: request.GET.get(name, "") for name in ("agent", "status", "q")}
    context = {
        "page": paging.newest_first(
            request, selectors.find(filters["agent"], filters["status"], filters["q"])
        ),
        "filters": {name: value for name, value in filters.items() if value},
        "agents": known_agents(),
        "statuses": selectors.STATUSES.items(),
        "waiting": paging.count_up_to(selectors.find(filters["agent"], "waiting"), paging.MANY),
        "waits": services.WAITS.days,
    }
    return render(request, "runs_app/feedback/list.html", context)
