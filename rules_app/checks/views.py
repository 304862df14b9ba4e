from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from rules_app.checks.forms import CheckForm, as_typed
from rules_app.models import UNCHECKED, Rule
from rules_app.rules import selectors as rule_selectors
from rules_app.rules import services as rules
from thrice.core.editors import base_version
from thrice.core.pages import Request, action, done, form_page
from thrice.core.roles import Right


@form_page(Right.CURATE)
def check_form(request: Request, pk: int) -> HttpResponse:
    rule = get_object_or_404(Rule, pk=pk)
    wanted = not rule.check_spec or "suggested" in request.GET
    suggested = rule_selectors.suggested_check(rule) if wanted else None
    form = CheckForm.editing(request, rule, **(as_typed(suggested) if suggested else {}))
    form.fit_to_kind()

    def save(values: dict[str, Any]) -> HttpResponse:
        saved = rules.edit_rule(request.actor, rule, values["version"], **form.sent())
        return done(request, f"The check is saved in version {saved.version}.", saved)

    return form.submit(save) or form.show(
        request, "rules_app/checks/form.html", rule=rule, suggested=suggested
    )


@action(Right.CURATE, keyed=False)
def inputs(request: Request) -> HttpResponse:
    """The form's inputs again, after another kind was chosen."""
    form = CheckForm(initial=request.POST.dict())
    form.fit_to_kind()
    return render(request, "rules_app/checks/inputs.html", {"form": form})


@action(Right.CURATE)
def remove_check(request: Request, pk: int) -> HttpResponse:
    rule = rules.edit_rule(request.actor, get_object_or_404(Rule, pk=pk), base_version(request), **UNCHECKED)
    return done(request, f"Version {rule.version} has no check.", rule)
