from django.http import HttpResponse

from rules_app.review_model import reflections, services
from thrice.core.pages import Request, action, back
from thrice.core.roles import Right


@action(Right.TRIAGE)
def request_reflections(request: Request, slug: str) -> HttpResponse:
    count = reflections.request(request.actor, slug)
    return back(request, f"The review model is writing reflections for {count:,} failed runs.")


@action(Right.ADMINISTER)
def choose_review_model(request: Request) -> HttpResponse:
    services.choose(request.actor, request.POST.get("model", ""), request.POST.get("language"))
    return back(request, "The review model is saved.")
