from dataclasses import asdict
from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from thrice.core import paging
from thrice.core.errors import Invalid
from thrice.core.pages import Request, action, done, form_page, page
from thrice.core.roles import Right
from thrice.core.search import matching
from thrice.llm import catalogue, connection_test, services, spending
from thrice.llm.forms import CapForm, ProviderForm
from thrice.llm.models import Provider
from thrice.llm.presets import PRESETS

_LEDGER_DAYS = 7


@page(Right.READ)
def provider_list(request: Request) -> HttpResponse:
    everything = Provider.objects.select_related("fallback").order_by("name")
    found = matching(everything, request.GET.get("q", ""), "name", "model", "base_url")
    today = spending.today()
    context = {
        "page": paging.in_order(request, found),
        "today": today,
        "form": CapForm.of(request, today),
        "ledger": spending.ledger(_LEDGER_DAYS).order_by("-day", "-cost", "provider", "purpose"),
        "days": _LEDGER_DAYS,
    }
    return render(request, "thrice/llm/list.html", context)


@action(Right.ADMINISTER)
def set_cap(request: Request) -> HttpResponse:
    form = CapForm.of(request)
    if not form.is_valid():
        raise Invalid(spending.BAD_CAP)
    cap = form.cleaned_data["daily_cap"]
    spending.set_cap(request.actor, cap)
    said = "There is no daily cap." if cap is None else f"The daily cap is {spending.dollars(cap)}."
    return done(request, said, "providers")


@form_page(Right.ADMINISTER)
def provider_form(request: Request, pk: int | None = None) -> HttpResponse:
    provider = get_object_or_404(Provider, pk=pk) if pk else Provider()
    preset = PRESETS.get(request.GET.get("preset", ""))
    form = ProviderForm.about(request, provider, **(asdict(preset) if preset else {}))

    def save(values: dict[str, Any]) -> HttpResponse:
        services.save_provider(request.actor, provider, **values)
        return done(request, f"{provider} is saved.", provider)

    return form.submit(save) or form.show(request, "thrice/llm/form.html", provider=provider, presets=PRESETS)


@action(Right.ADMINISTER, keyed=False)
def try_connection(request: Request, pk: int | None = None) -> HttpResponse:
    """Tries what is typed, saved or not."""
    provider = get_object_or_404(Provider, pk=pk) if pk else Provider()
    form = ProviderForm.about(request, provider)
    problems: dict[str, Any] = form.errors
    if not problems:
        for name, value in (form.cleaned_data | {"fallback": None}).items():
            setattr(provider, name, value)
        try:
            provider.full_clean(validate_unique=False)
            return render(request, "thrice/llm/test.html", {"test": connection_test.run(provider)})
        except ValidationError as error:
            problems = error.message_dict
    message = " ".join(f"{form[name].label}: {errors[0]}" for name, errors in problems.items())
    return render(request, "thrice/llm/test.html", {"test": connection_test.ConnectionTest(False, message)})


@action(Right.ADMINISTER, keyed=False)
def list_models(request: Request) -> HttpResponse:
    """Lists the models of the server that is typed, whatever else the form still lacks."""
    typed = (request.POST.get(name, "") for name in ("kind", "base_url", "api_key_env"))
    try:
        context: dict[str, Any] = {"names": catalogue.model_names(catalogue.server(*typed))}
    except Invalid as refusal:
        field = ProviderForm.base_fields.get(refusal.field or "")
        context = {"problem": f"{field.label}: {refusal.message}" if field else refusal.message}
    return render(request, "thrice/llm/model_names.html", context)


@action(Right.ADMINISTER)
def delete_provider(request: Request, pk: int) -> HttpResponse:
    provider = get_object_or_404(Provider, pk=pk)
    services.delete_provider(request.actor, provider)
    return done(request, f"{provider} is removed.", "providers")
