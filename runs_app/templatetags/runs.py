"""Links to runs that remember the list that the reader came from."""

from django import template
from django.http import HttpRequest
from django.utils.http import urlencode

from runs_app.runs import lists

register = template.Library()


@register.simple_tag(takes_context=True)
def listed_run(context: template.RequestContext, run: int, step: int | None = None, listed: str = "") -> str:
    """A link from a list: this page, unless `listed` is another address."""
    return lists.run_url(run, step, listed or context.request.get_full_path())


@register.filter
def in_list(url: str, request: HttpRequest) -> str:
    """For a link or a form on a run's page, after which `n` must still follow the same list."""
    address, mark, fragment = url.partition("#")
    if listed := lists.list_of(request):
        address += ("&" if "?" in address else "?") + urlencode({"list": listed})
    return address + mark + fragment
