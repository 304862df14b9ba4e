from itertools import pairwise
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from rules_app import conflicts, examples, obedience, pruning, repeats, rules
from rules_app.models import Rule
from rules_app.views.forms import RuleForm
from runs_app import finding
from runs_app.models import UNLISTED, Run
from runs_app.views.runs import for_listing
from thrice.core import paging
from thrice.core.charts import Point, line_chart
from thrice.core.errors import Stale
from thrice.core.pages import Request, action, back, form_page, page
from thrice.core.roles import Right

_TABS = (Rule.Status.ACTIVE, Rule.Status.DRAFT, Rule.Status.RETIRED)


def suggestions() -> dict[str, Any]:
    """What a rule form's category and agent fields offer."""
    return {"categories": rules.categories(), "agents": finding.agent_slugs()}


@page(Right.READ)
def rule_list(request: Request) -> HttpResponse:
    filters = {name: request.GET[name] for name in ("agent", "tag", "q") if request.GET.get(name)}
    status = request.GET.get("status") or Rule.Status.ACTIVE
    found = paging.in_order(
        request, rules.find(status=status, **filters).order_by("category", "-date", "-pk")
    )
    use, records = rules.use_of(found.items), obedience.records(found.items)
    stale = set(
        pruning.candidates().filter(pk__in=[rule.pk for rule in found.items]).values_list("pk", flat=True)
    )
    conflicting = {pk for pair in conflicts.open_conflicts().values_list("older", "newer") for pk in pair}
    context = {
        "page": found,
        "rows": [
            {
                "rule": rule,
                "use": use.get(rule.pk),
                "stale": rule.pk in stale,
                "obedience": records.get(rule.pk),
                "conflicts": rule.pk in conflicting,
            }
            for rule in found.items
        ],
        "filters": filters,
        "tabs": [(tab, tab.label, rules.find(status=tab, **filters).count()) for tab in _TABS],
        "status": status,
        "agents": finding.agent_slugs(),
    }
    return render(request, "rules/list.html", context)


@page(Right.READ)
def rule_page(request: Request, pk: int) -> HttpResponse:
    rule = get_object_or_404(Rule, pk=pk)
    readers = rule.deliveries.exclude(receipt__run__source__in=UNLISTED).order_by("-created_at", "-pk")
    context = {
        "rule": rule,
        "history": list(pairwise([*rule.versions.order_by("-number"), None])),
        "first": rule.versions.get(number=1),
        "use": rules.use_of([rule]).get(rule.pk),
        "corrections": rule.corrections.filter(withdrawn=False).order_by("pk")[:20],
        "patterns": rule.patterns.defer("summary").order_by("pk"),
        "conflicts": [(pair, pair.other_than(rule)) for pair in conflicts.conflicts_of(rule)],
        "candidate": next(iter(pruning.explain(list(pruning.candidates().filter(pk=pk)))), None),
        "repeats": repeats.mistakes().filter(rule=rule).select_related("correction").order_by("-pk")[:10],
        "ignored": ignored
        if (ignored := max(repeats.times_ignored(rule), _broken(rule))) >= repeats.AGAIN_AND_AGAIN
        else 0,
        "runs": for_listing(Run.objects.filter(pk__in=readers.values("receipt__run")[:8])).order_by("-pk"),
    }
    return render(request, "rules/rule.html", context | _proof(rule))


def _broken(rule: Rule) -> int:
    """While nothing stops it: with its check enforced, a violation no longer gets through."""
    broken = rule.check_results.filter(outcome="broken", run__receipt__deliveries__rule=rule)
    return 0 if rule.enforce else broken.count()


def _proof(rule: Rule) -> dict[str, Any]:
    record, trend = obedience.records([rule]).get(rule.pk, (obedience.Record(), ""))
    weeks = obedience.by_week(rule) if record.checked else {}
    points = [
        Point(
            f"{week:%b} {week.day}",
            each.percent,
            f"{each.delivered} delivered, {each.obeyed} obeyed, "
            f"{each.retried} retried, {each.repaired} repaired, {each.broken} broken",
        )
        for week, each in weeks.items()
    ]
    return {
        "record": record,
        "trend": trend,
        "chart": line_chart("Obeyed unaided, by week", points, top=100, unit="%"),
        "violations": rule.check_results.exclude(outcome__in=["obeyed", "not_applicable"]).order_by(
            "-created_at"
        )[:5],
        "suggested": None if rule.check_spec else rules.suggested_check(rule),
        "examples": examples.standing([rule.pk])[:20],
    }


@form_page(Right.CURATE)
def rule_form(request: Request, pk: int | None = None) -> HttpResponse:
    rule = get_object_or_404(Rule, pk=pk) if pk else None
    form = RuleForm.of(request, rule)

    def save(values: dict[str, Any]) -> HttpResponse:
        content = {name: value for name, value in values.items() if name != "version"}
        if rule:
            saved = rules.edit_rule(request.actor, rule, values["version"], **content)
        else:
            status = Rule.Status.DRAFT if "draft" in request.POST else Rule.Status.ACTIVE
            saved = rules.create_rule(request.actor, status=status, **content)
        if saved.agent and not Run.objects.filter(agent=saved.agent).exists():
            messages.warning(request, f"No run of {saved.agent} has been seen yet. Check the agent's name.")
        messages.success(request, f"Rule {saved.pk} is saved as version {saved.version}.")
        return redirect(saved)

    if response := form.submit(save):
        return response
    stale = rule is not None and isinstance(form.refusal, Stale)
    if rule and stale:
        rule.refresh_from_db()
        form.rebase("version", rule.version)
    return form.show(request, "rules/form.html", rule=rule, stale=stale, **suggestions())


@action(Right.CURATE)
def retire(request: Request, pk: int) -> HttpResponse:
    rules.retire_rule(request.actor, get_object_or_404(Rule, pk=pk))
    return back(request, f"Rule {pk} is retired. New runs will not read it.")


@action(Right.CURATE)
def restore(request: Request, pk: int) -> HttpResponse:
    rule = rules.restore_rule(request.actor, get_object_or_404(Rule, pk=pk))
    return back(
        request, f"Rule {pk} is {'active' if rule.status == Rule.Status.ACTIVE else 'a draft'} again."
    )


@action(Right.CURATE)
def activate(request: Request, pk: int) -> HttpResponse:
    rules.activate_rule(request.actor, get_object_or_404(Rule, pk=pk))
    return back(request, f"Rule {pk} is active. The next run will read it.")


@action(Right.CURATE)
def revert(request: Request, pk: int, number: int) -> HttpResponse:
    rule = rules.revert_rule(request.actor, get_object_or_404(Rule, pk=pk), number)
    return back(request, f"Version {rule.version} has the wording and scope of version {number}.")
