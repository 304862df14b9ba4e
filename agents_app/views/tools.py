from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from agents_app.limits.form import LimitFields
from agents_app.models import McpServer, Tool
from agents_app.tools import catalogue
from thrice.core import paging
from thrice.core.errors import Conflict
from thrice.core.forms import JsonField, LongText
from thrice.core.pages import Request, action, form_page, once, page
from thrice.core.roles import Right
from thrice.core.search import matching
from thrice.core.settings_form import SettingsForm

_KEYS = [
    ("all", "All its arguments"),
    ("some", "Only the arguments named below"),
    ("none", "Nothing else: once per request"),
]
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


class EndpointForm(SettingsForm):
    name = forms.CharField(help_text="Letters, digits, hyphens and underscores. Fixed once saved.")
    url = forms.CharField(
        label="Address", help_text="Nothing that a model says changes it, and redirects are not followed."
    )
    secret_env = forms.CharField(
        label="Secret variable",
        required=False,
        help_text="The THRICE_KEY_… environment variable that holds its credential, if it has one.",
    )
    secret_header = forms.CharField(
        label="Header for the secret", help_text="In Authorization it is sent as a bearer token."
    )


class ToolForm(EndpointForm, LimitFields):
    description = LongText(
        rows=2, required=False, help_text="The model reads this to decide when to call it."
    )
    parameters = JsonField(
        rows=7,
        help_text="A JSON Schema. Arguments are checked against it, and then posted as the JSON body.",
        placeholder='{"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}',
    )
    sender = forms.CharField(label="From")
    recipients = forms.CharField(
        label="May write to",
        required=False,
        help_text="Addresses and @domains, separated by commas. Empty allows anyone.",
    )
    mutating = forms.BooleanField(
        required=False,
        label="It changes something",
        help_text="Each call then carries an idempotency key, and is never blindly repeated.",
    )
    needs_approval = forms.BooleanField(required=False, label="A reviewer approves each call")
    honours_keys = forms.BooleanField(
        required=False,
        label="Its server honours Idempotency-Key",
        help_text="If so, a call with an unknown outcome is sent again. If not, it waits for an operator.",
    )
    keyed_by = forms.ChoiceField(label="Two calls for one request are the same if they share", choices=_KEYS)
    key_names = forms.CharField(
        label="Arguments in the key", required=False, widget=forms.TextInput({"placeholder": "order_id"})
    )
    verify_with = forms.ChoiceField(
        label="Verify its success with",
        required=False,
        help_text="A read-only tool. It takes its arguments, by name, from the call and its result.",
    )
    verify_contains = forms.CharField(label="The verifying reply must contain", required=False)
    approval_hours = forms.IntegerField(label="Hours until an approval expires", min_value=1)
    timeout_seconds = forms.IntegerField(label="Time-out in seconds", min_value=1)

    sections = {
        "": [
            "name",
            "description",
            "url",
            "parameters",
            "secret_env",
            "sender",
            "recipients",
            "mutating",
            "needs_approval",
        ],
        "Limits": list(LimitFields.base_fields),
        "Repeats and verification": [
            "honours_keys",
            "keyed_by",
            "key_names",
            "verify_with",
            "verify_contains",
        ],
        "Advanced": ["secret_header", "approval_hours", "timeout_seconds"],
    }

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        keyed_by, names = values.pop("keyed_by", "all"), values.pop("key_names", "").replace(",", " ").split()
        if (keyed_by == "some") != bool(names):
            self.add_error(
                "key_names", "Name the arguments here, and choose “Only the arguments named below”."
            )
        values["key_fields"] = None if keyed_by == "all" else names
        return values


@page(Right.READ)
def tool_list(request: Request) -> HttpResponse:
    tools = Tool.objects.prefetch_related("agents", "verifies")
    found = matching(tools, request.GET.get("q", ""), "name", "description")
    return render(
        request,
        "tools/list.html",
        {"page": paging.in_order(request, found), "servers": McpServer.objects.order_by("name")},
    )


@form_page(Right.ADMINISTER)
def tool_form(request: Request, name: str | None = None) -> HttpResponse:
    asked = request.GET.get("kind", "")
    tool = (
        get_object_or_404(Tool, name=name)
        if name
        else catalogue.new_tool(asked if asked in catalogue.PRESETS else Tool.Kind.HTTP)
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
        catalogue.save_tool(request.actor, tool, **values)
        messages.success(
            request, f"{tool} is saved." + ("" if name else " Tick it in an agent's set-up to use it.")
        )
        return redirect("tools")

    return form.submit(save) or form.show(request, "tools/form.html", tool=tool, name=name)


@action(Right.ADMINISTER)
def delete_tool(request: Request, name: str) -> HttpResponse:
    catalogue.delete_tool(request.actor, get_object_or_404(Tool, name=name))
    messages.success(request, f"{name} is removed.")
    return redirect("tools")


@form_page(Right.ADMINISTER, keyed=False)
def server_form(request: Request, name: str | None = None) -> HttpResponseBase:
    server = get_object_or_404(McpServer, name=name) if name else McpServer()
    form = EndpointForm.of(request, server)
    if name:
        del form.fields["name"]

    def save(values: dict[str, Any]) -> HttpResponse:
        return redirect(catalogue.save_server(request.actor, server, **values))

    def show() -> HttpResponse:
        return form.show(request, "tools/server.html", server=server, name=name)

    if request.method != "POST":
        return show()
    response = once(request, lambda: form.submit(save) or show())
    # Asked once the save has committed, since no transaction may span a network call.
    if server.pk and not form.errors:
        _refresh(request, server)
    return response


@action(Right.ADMINISTER)
def delete_server(request: Request, name: str) -> HttpResponse:
    catalogue.delete_server(request.actor, get_object_or_404(McpServer, name=name))
    messages.success(request, f"{name} and its tools are removed.")
    return redirect("tools")


def _refresh(request: Request, server: McpServer) -> None:
    try:
        messages.success(request, f"{server} is saved. {catalogue.refresh_server(request.actor, server)}")
    except Conflict as problem:
        messages.warning(request, f"The address is saved, but {problem}")
