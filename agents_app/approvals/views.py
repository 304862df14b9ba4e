from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from agents_app.approvals import services
from agents_app.models import Hold
from thrice.core.pages import Request, action, back
from thrice.core.roles import Right


@action(Right.OPERATE)
def give_result(request: Request, pk: int) -> HttpResponse:
    services.give_result(request.actor, get_object_or_404(Hold, pk=pk), request.POST.get("result", ""))
    return back(request, "The result is saved, and what stopped for want of it goes on.")
