from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from agents_app import runs
from agents_app.evaluation.expected import KINDS
from agents_app.models import Agent
from runs_app.models import Run
from thrice.core.forms import Form, JsonField, LongText, TagsField
from thrice.core.pages import Request, action, form_page
from thrice.core.roles import Right


class RunForm(Form):
    agent = forms.ChoiceField()
    task = LongText(rows=6, placeholder="Write a LinkedIn post about our new audit log.")
    tags = TagsField(help_text="Tags select the rules and playbooks that the run reads.")
    task_key = forms.CharField(
        required=False, max_length=200, help_text="A ticket id, say. Runs that share a key count as one task."
    )
    session = forms.CharField(
        required=False,
        max_length=200,
        help_text="The conversation's id. Without a task key, its turns count as one task.",
    )
    expected = forms.CharField(label="Expected answer", required=False)
    match = forms.ChoiceField(label="Passes if the answer", choices=KINDS.items(), required=False)
    tolerance = forms.FloatField(label="Give or take", required=False, min_value=0)
    messages = JsonField(
        rows=5,
        label="Messages before the task",
        placeholder='[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]',
    )

    sections = {
        "": ["agent", "task", "tags"],
        "Task key and expected answer": ["task_key", "expected", "match", "tolerance"],
        "Conversation so far": ["session", "messages"],
    }

    def clean_messages(self) -> list[Any]:
        given = self.cleaned_data["messages"] or []
        if not isinstance(given, list):
            raise forms.ValidationError("Give a JSON list of messages.")
        return given


class FollowUpForm(Form):
    task = LongText(rows=6)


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
        run = runs.start_run(
            request.actor,
            values["agent"],
            values["task"],
            task_key=values["task_key"],
            session=values["session"],
            tags=values["tags"],
            messages=values["messages"],
            expected=expected if values["expected"] else None,
        )
        return redirect(run)

    return form.submit(save) or form.show(request, "runs/form.html", any_agent=bool(known))


@action(Right.OPERATE)
def rerun(request: Request, pk: int) -> HttpResponse:
    new_intent = request.POST.get("new_intent") == "yes"
    return redirect(
        "run-compare", runs.rerun(request.actor, get_object_or_404(Run, pk=pk), new_intent=new_intent).pk
    )


@form_page(Right.OPERATE)
def follow_up(request: Request, pk: int) -> HttpResponse:
    old, form = get_object_or_404(Run, pk=pk), FollowUpForm.of(request)
    response = form.submit(lambda values: redirect(runs.follow_up(request.actor, old, values["task"])))
    return response or form.show(request, "runs/form.html", any_agent=True, follows=old)


@action(Right.OPERATE)
def cancel(request: Request, pk: int) -> HttpResponse:
    return redirect(runs.cancel(request.actor, get_object_or_404(Run, pk=pk)))


@action(Right.OPERATE)
def resume(request: Request, pk: int) -> HttpResponse:
    return redirect(runs.resume(request.actor, get_object_or_404(Run, pk=pk)))
