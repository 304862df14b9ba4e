"""The parts of a run's page, and links that remember the list that the reader came from."""

from typing import Any

from django import template
from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import urlencode

from runs_app.models import Run, Step
from runs_app.reading import texts
from runs_app.reading.conversation import Conversation
from runs_app.runs import lists
from runs_app.runs.blocks import as_text
from thrice.core import json_tree
from thrice.core.roles import Right

register = template.Library()
register.filter("tree", texts.tree)


@register.simple_tag(takes_context=True)
def listed_run(context: template.RequestContext, run: int, step: int | None = None, listed: str = "") -> str:
    """A link from a list: this page, unless `listed` is another address."""
    return lists.run_url(run, step, listed or context.request.get_full_path())


@register.simple_tag(takes_context=True)
def step_url(
    context: template.RequestContext, run: int, step: int | None = None, call: int | None = None
) -> str:
    return lists.run_url(run, step, lists.list_of(context["request"]), call)


@register.filter
def message(text: str, most: int = texts.PREVIEW) -> texts.Text:
    return texts.Renderer().text(text, prose=True, most=most)


@register.filter
def in_list(url: str, request: HttpRequest) -> str:
    """For a link or a form on a run's page, after which `n` must still follow the same list."""
    address, mark, fragment = url.partition("#")
    if listed := lists.list_of(request):
        address += ("&" if "?" in address else "?") + urlencode({"list": listed})
    return address + mark + fragment


@register.simple_tag
def text_url(run: Run, step: int, **part: str | int) -> str:
    return reverse("run-text", args=[run.pk, step], query=part)


@register.filter
def glance(written: Any) -> str:
    source = as_text(written)
    return texts.Text(source, len(source), value=json_tree.parse(source)).glance


@register.filter
def step_label(step: Step) -> str:
    """What took a step's time or money."""
    if step.kind == Step.Kind.TOOL:
        return step.name or "Tool"
    return "Model" if step.kind == Step.Kind.ASSISTANT else step.kind.capitalize()


@register.inclusion_tag("runs_app/reading/spent.html")
def spent(conversation: Conversation, step: Step) -> dict[str, Any]:
    slow, costly = conversation.outline.seconds.outstanding, conversation.outline.cost.outstanding
    return {"step": step, "slow": step.position in slow, "costly": step.position in costly}


@register.inclusion_tag("runs_app/reading/correct_link.html", takes_context=True)
def correct_link(context: template.RequestContext, run: Run, step: int, call: int = 0) -> dict[str, Any]:
    request = context["request"]
    if not (run.correctable and request.actor.may(Right.CURATE)):
        return {}
    query = {"step": step} | ({"call": call} if call else {})
    url, check = (
        in_list(reverse(name, args=[run.pk], query=query), request) for name in ("run-correct", "run-check")
    )
    return {"url": url, "check": check, "step": step, "call": call}
