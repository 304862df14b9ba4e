from typing import Any

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from agents_app.models import McpServer, Tool
from agents_app.tools import services
from agents_app.tools.forms import EndpointForm, ToolForm
from thrice.core import paging
from thrice.core.errors import Conflict
from thrice.core.pages import Request, action, form_page, once, page
from thrice.core.roles import Right
from thrice.core.search import matching

_SECRET_HELP = {
    Tool.Kind.SLACK: "The environment variable that holds the webhook's address, which is a secret.",
    Tool.Kind.EMAIL: "The environment variable that holds the mail server's address, such as "
    "smtp+tls://user:password@mail.example.com:587. The schemes smtps and smtp work too.",
}
_NOT_FOR = {
    Tool.Kind.HTTP: ("sender", "recipients"),
    Tool.Kind.MCP: (
        "description",
        "url",
        "parameters",
        "secret_env",
        "secret_header",
        "sender",
        "recipients",
    ),
    Tool.Kind.SLACK: (
        "url",
        "parameters",
        "secret_header",
        "sender",
        "recipients",
        "mutating",
        "honours_keys",
    ),
    Tool.Kind.EMAIL: ("url", "parameters", "secret_header", "mutating", "honours_keys"),
}


@page(Right.READ)
def tool_list(request: Request) -> HttpResponse:
    tools = Tool.objects.prefetch_related("agents", "verifies")
    found = matching(tools, request.GET.get("q", ""), "name", "description")
    return render(
        request,
        "agents_app/tools/list.html",
        {"page": paging.in_order(request, found), "servers": McpServer.objects.order_by("name")},
    )


@form_page(Right.ADMINISTER)
def tool_form(request: Request, name: str | None = None) -> HttpResponse:
    asked = request.GET.get("kind", "")
    tool = (
        get_object_or_404(Tool, name=name)
        if name
        else services.new_tool(asked if asked in services.PRESETS else Tool.Kind.HTTP)
    )
    keyed_by = "all" if tool.key_fields is None else "some" if tool.key_fields else "none"
    form = ToolForm.of(
        request,
        tool,
        keyed_by=keyed_by,
        key_names=", ".join(tool.key_fields or []),
        verify_with=str(tool.verify_with or ""),
        targets="\n".join(tool.targets),
    )
    form.unfolded = "Limits" if "limits" in request.GET else ""
    kind = Tool.Kind(tool.kind)
    for unused in (*_NOT_FOR[kind], *(["name"] if name else [])):
        del form.fields[unused]
    if kind in _SECRET_HELP:
        form.fields["secret_env"].help_text = _SECRET_HELP[kind]
    readers = Tool.objects.filter(mutating=False).exclude(name=name or "").values_list("name", "name")
    form.offer("verify_with", [("", "Nothing"), *readers])

    def save(values: dict[str, Any]) -> HttpResponse:
        services.save_tool(request.actor, tool, **values)
        messages.success(
            request, f"{tool} is saved." + ("" if name else " Tick it in an agent's set-up to use it.")
        )
        return redirect("tools")

    return form.submit(save) or form.show(request, "agents_app/tools/form.html", tool=tool, name=name)


@action(Right.ADMINISTER)
def delete_tool(request: Request, name: str) -> HttpResponse:
    services.delete_tool(request.actor, get_object_or_404(Tool, name=name))
    messages.success(request, f"{name} is removed.")
    return redirect("tools")


@form_page(Right.ADMINISTER, keyed=False)
def server_form(request: Request, name: str | None = None) -> HttpResponseBase:
    server = get_object_or_404(McpServer, name=name) if name else McpServer()
    form = EndpointForm.of(request, server)
    if name:
        del form.fields["name"]

    def save(values: dict[str, Any]) -> HttpResponse:
        return redirect(services.save_server(request.actor, server, **values))

    def show() -> HttpResponse:
        return form.show(request, "agents_app/tools/server.html", server=server, name=name)

    if request.method != "POST":
        return show()
    response = once(request, lambda: form.submit(save) or show())
    # Asked once the save has committed, since no transaction may span a network call.
    if server.pk and not form.errors:
        _refresh(request, server)
    return response


@action(Right.ADMINISTER)
def delete_server(request: Request, name: str) -> HttpResponse:
    services.delete_server(request.actor, get_object_or_404(McpServer, name=name))
    messages.success(request, f"{name} and its tools are removed.")
    return redirect("tools")


def _refresh(request: Request, server: McpServer) -> None:
    try:
        messages.success(request, f"{server} is saved. {services.refresh_server(request.actor, server)}")
    except Conflict as problem:
        messages.warning(request, f"The address is saved, but {problem}")
