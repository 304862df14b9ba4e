from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from agents_app.executor import services
from agents_app.executor.forms import FollowUpForm, RunForm
from agents_app.models import Agent
from runs_app.models import Run
from thrice.core.pages import Request, action, form_page
from thrice.core.roles import Right


def _task(values: dict[str, Any]) -> str:
    return "\n".join([values["task"], *values["images"]])


@form_page(Right.OPERATE)
def run_form(request: Request) -> HttpResponse:
    form = RunForm.of(request, agent=request.GET.get("agent"))
    form.fields["task"].widget.attrs["autofocus"] = True
    known = Agent.objects.select_related("provider").order_by("slug")
    form.offer("agent", [(agent.slug, f"{agent.slug} ({agent.provider.model})") for agent in known])

    def save(values: dict[str, Any]) -> HttpResponse:
        expected = {
            "kind": values["match"] or "contains",
            "value": values["expected"],
            "tolerance": values["tolerance"],
        }
        run = services.start_run(
            request.actor,
            values["agent"],
            _task(values),
            task_key=values["task_key"],
            session=values["session"],
            user=values["user"],
            tags=values["tags"],
            messages=values["messages"],
            expected=expected if values["expected"] else None,
        )
        return redirect(run)

    return form.submit(save) or form.show(request, "agents_app/executor/run_form.html", any_agent=bool(known))


@action(Right.OPERATE)
def rerun(request: Request, pk: int) -> HttpResponse:
    new_intent = request.POST.get("new_intent") == "yes"
    return redirect(
        "run-compare", services.rerun(request.actor, get_object_or_404(Run, pk=pk), new_intent=new_intent).pk
    )


@form_page(Right.OPERATE)
def follow_up(request: Request, pk: int) -> HttpResponse:
    old, form = get_object_or_404(Run, pk=pk), FollowUpForm.of(request)
    old.refuse_if_erased("followed up")
    response = form.submit(lambda values: redirect(services.follow_up(request.actor, old, _task(values))))
    return response or form.show(request, "agents_app/executor/run_form.html", any_agent=True, follows=old)


@action(Right.OPERATE)
def cancel(request: Request, pk: int) -> HttpResponse:
    return redirect(services.cancel(request.actor, get_object_or_404(Run, pk=pk)))


@action(Right.OPERATE)
def resume(request: Request, pk: int) -> HttpResponse:
    return redirect(services.resume(request.actor, get_object_or_404(Run, pk=pk)))
