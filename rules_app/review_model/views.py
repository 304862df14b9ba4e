from django.http import HttpResponse

from rules_app.review_model import reflections, selectors, services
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


@action(Right.ADMINISTER)
def choose_agent_review_model(request: Request, slug: str) -> HttpResponse:
    services.choose_for_agent(request.actor, slug, request.POST.get("model", ""))
    if provider := selectors.review_models().for_outside_runs(slug):
        return back(request, f"{provider} is the review model of {slug}.")
    return back(request, f"No model reads the runs that {slug} reports or imports.")
