"""The pages of rules and their examples, Prune, and the rule set over time."""

from datetime import timedelta
from itertools import pairwise
from typing import Any

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from rules_app.checks import obedience
from rules_app.inbox.views import announce
from rules_app.models import Example, Rule
from rules_app.rules import (
    conflicts,
    differences,
    examples,
    history,
    merging,
    notices,
    pruning,
    repeats,
    selectors,
    services,
)
from rules_app.rules.forms import DaysForm, ExampleForm, LimitsForm, MergeForm, RuleForm
from runs_app.models import UNLISTED, Run
from runs_app.runs.views import for_listing
from thrice.core import changes, clock, paging
from thrice.core.agent_names import agent_warnings, known_agents
from thrice.core.charts import Point, line_chart
from thrice.core.editors import base_version
from thrice.core.errors import Invalid
from thrice.core.forms import Form
from thrice.core.pages import Request, action, back, done, form_page, page, warn, whole_number
from thrice.core.roles import Right
from thrice.core.search import matching

_TABS = (Rule.Status.ACTIVE, Rule.Status.DRAFT, Rule.Status.RETIRED)
_OFTEN_IGNORED = 2


@page(Right.READ)
def rule_list(request: Request) -> HttpResponse:
    filters = {name: request.GET[name] for name in ("agent", "tag", "q") if request.GET.get(name)}
    status = request.GET.get("status") or Rule.Status.ACTIVE
    rules = selectors.find(status=status, **filters).order_by("category", "-date", "-pk")
    found = paging.in_order(request, rules)
    counts = dict(selectors.find(**filters).values_list("status").annotate(Count("pk")))
    stale = pruning.candidates().filter(pk__in=[rule.pk for rule in found.items])
    context = {
        "page": found,
        "uses": selectors.use_of(found.items),
        "records": obedience.records(found.items),
        "stale": set(stale.values_list("pk", flat=True)),
        "conflicting": set().union(*conflicts.open_conflicts().values_list("older", "newer")),
        "filters": filters,
        "tabs": [(tab, tab.label, counts.get(tab, 0)) for tab in _TABS],
        "status": status,
        "agents": known_agents(),
    }
    return render(request, "rules_app/rules/list.html", context)


@page(Right.READ)
def rule_page(request: Request, pk: int) -> HttpResponse:
    rule = get_object_or_404(Rule, pk=pk)
    readers = rule.deliveries.exclude(receipt__run__source__in=UNLISTED).order_by("-created_at", "-pk")
    ignored, versions = repeats.times_ignored(rule), list(rule.versions.order_by("-number"))
    context = {
        "rule": rule,
        "history": [(new, differences.between(old, new)) for new, old in pairwise([*versions, None])],
        "first": versions[-1],
        "disagreement": notices.disagreement(rule),
        "use": selectors.use_of([rule]).get(rule.pk),
        "corrections": rule.corrections.filter(withdrawn=False).order_by("pk")[:20],
        "patterns": rule.patterns.defer("summary").order_by("pk"),
        "conflicts": [(pair, pair.other_than(rule)) for pair in conflicts.conflicts_of(rule)],
        "candidate": pruning.candidate_for(rule),
        "repeats": repeats.mistakes().filter(rule=rule).select_related("correction").order_by("-pk")[:10],
        "ignored": ignored if ignored >= _OFTEN_IGNORED else 0,
        "runs": for_listing(Run.objects.filter(pk__in=readers.values("receipt__run")[:8])).order_by("-pk"),
    }
    return render(request, "rules_app/rules/rule.html", context | _obedience(rule))


def _obedience(rule: Rule) -> dict[str, Any]:
    """The part of a rule's page about its check and its examples."""
    record, trend = obedience.records([rule]).get(rule.pk, (obedience.Record(), ""))
    weeks = obedience.by_week(rule) if record.checked else {}
    points = [
        Point(
            f"{week:%b} {week.day}",
            each.percent,
            f"{each.delivered} delivered, {each.obeyed} obeyed, "
            f"{each.retried} retried, {each.repaired} repaired, {each.stopped} stopped, {each.broken} broken",
        )
        for week, each in weeks.items()
    ]
    return {
        "record": record,
        "trend": trend,
        "chart": line_chart("Obeyed unaided, by week", points, top=100, unit="%"),
        "violations": obedience.results(rule).exclude(outcome="obeyed").order_by("-created_at")[:5],
        "broken_in_imports": obedience.broken_in_imports(rule) if rule.check_spec else 0,
        "earlier_results": obedience.under_earlier_checks(rule) if rule.version > 1 else 0,
        "suggested": None if rule.check_spec else selectors.suggested_check(rule),
        "examples": examples.standing([rule.pk]).order_by("confirmed_by", "-pk")[:20],
        "waiting_examples": examples.waiting().filter(rule=rule).count(),
    }


@form_page(Right.CURATE)
def rule_form(request: Request, pk: int | None = None) -> HttpResponse:
    rule = get_object_or_404(Rule, pk=pk) if pk else None
    form = RuleForm.editing(request, rule or Rule(category=""))

    def save(values: dict[str, Any]) -> HttpResponse:
        if rule:
            saved = services.edit_rule(
                request.actor, rule, values["version"], **form.sent(), **form.checking()
            )
        else:
            status = Rule.Status.DRAFT if "draft" in request.POST else Rule.Status.ACTIVE
            saved = services.create_rule(request.actor, status=status, **form.sent())
        warn(request, agent_warnings(saved.agent))
        said = f"Rule {saved.pk} is saved as version {saved.version}. {notices.expiry(saved)}"
        return done(request, said.strip(), saved)

    return form.submit(save) or form.show(
        request, "rules_app/rules/form.html", rule=rule, **selectors.form_suggestions()
    )


@action(Right.CURATE, keyed=False)
def similar_rules(request: Request) -> HttpResponse:
    """The rules like a draft. A rule's own form leaves that rule out, and offers none to strengthen."""
    field = "" if "but" in request.GET else "rule"
    text, agent = request.POST.get("text", ""), request.POST.get("agent", "")
    found = selectors.similar_rules(text, agent, but=whole_number(request, "but"))
    context = {"similar": found, "field": field, "chosen": request.POST.get(field, "")}
    return render(request, "rules_app/rules/similar.html", context)


@action(Right.CURATE)
def retire(request: Request, pk: int) -> HttpResponse:
    rule = services.retire_rule(request.actor, get_object_or_404(Rule, pk=pk), base_version(request))
    return back(request, f"Rule {pk} is retired. {notices.effect(rule)}")


@action(Right.CURATE)
def restore(request: Request, pk: int) -> HttpResponse:
    rule = services.restore_rule(request.actor, get_object_or_404(Rule, pk=pk), base_version(request))
    status = "active" if rule.status == Rule.Status.ACTIVE else "a draft"
    return back(request, f"Rule {pk} is {status} again. {notices.effect(rule)}")


@action(Right.CURATE)
def activate(request: Request, pk: int) -> HttpResponse:
    rule = services.activate_rule(request.actor, get_object_or_404(Rule, pk=pk), base_version(request))
    return back(request, f"Rule {pk} is active. {notices.effect(rule)}")


@page(Right.READ)
def compare_versions(request: Request, pk: int) -> HttpResponse:
    """From the latest version to an earlier one, it is also what reverting would change."""
    rule = get_object_or_404(Rule, pk=pk)
    shown = get_object_or_404(rule.versions, number=whole_number(request, "version") or rule.version)
    against = get_object_or_404(
        rule.versions, number=whole_number(request, "against") or max(1, shown.number - 1)
    )
    reverting = differences.compare(rule.wording, shown.wording) if against.number == rule.version else []
    revertible = bool(reverting) and request.actor.may(Right.CURATE)
    context = {
        "rule": rule,
        "shown": shown,
        "against": against,
        "revertible": revertible,
        "changes": reverting if revertible else differences.between(against, shown),
    }
    return render(request, "rules_app/rules/compare.html", context)


@action(Right.CURATE)
def revert(request: Request, pk: int, number: int) -> HttpResponse:
    before = get_object_or_404(Rule, pk=pk)
    rule = services.revert_rule(request.actor, before, number, base_version(request))
    changed = changes.summary(differences.between(before, rule)) or "Nothing had to change."
    return done(
        request, f"Rule {pk} is as in version {number}. {changed} {notices.expiry(rule)}".strip(), rule
    )


@action(Right.CURATE, keyed=False)
def merge_preview(request: Request, pk: int, other: int) -> HttpResponse:
    kept, gone = (get_object_or_404(Rule, pk=each) for each in (pk, other))
    context = merge_context(kept, gone, request.POST.get("text"), request.POST.get("check_of"))
    return render(request, "rules_app/rules/merge_preview.html", context)


def merge_context(kept: Rule, gone: Rule, text: str | None, check_of: str | None) -> dict[str, Any]:
    """What a merge would change for each of the two rules, given the form's values as they were typed."""
    try:
        typed = _valid(MergeForm({"text": text, "check_of": check_of}))
        merged = kept.wording | merging.merged(kept, gone, **typed)
    except Invalid as problem:
        return {"problem": problem.message}
    return {
        "sides": [(rule, differences.compare(rule.wording, merged)) for rule in (kept, gone)],
        "examples": examples.standing([gone.pk]).count(),
        "takes_examples": merging.takes_examples(gone, merged),
    }


@form_page(Right.CURATE)
def example_form(request: Request, pk: int) -> HttpResponse:
    example = get_object_or_404(Example, pk=pk)
    form = ExampleForm.of(request, example)

    def save(values: dict[str, Any]) -> HttpResponse:
        return redirect(examples.edit(request.actor, example, examples.Wording(**values), confirmed=True))

    return form.submit(save) or form.show(request, "rules_app/rules/example.html", example=example)


@action(Right.CURATE)
def drop_example(request: Request, pk: int) -> HttpResponse:
    examples.drop(request.actor, get_object_or_404(Example, pk=pk))
    return back(request, "The example is dropped. No run will be shown it.")


@page(Right.READ)
def prune(request: Request) -> HttpResponse:
    found = matching(pruning.candidates(), request.GET.get("q", ""), "text", "category")
    if agent := request.GET.get("agent"):
        found = found.filter(agent__in=["", agent])
    shown = paging.in_order(request, found.order_by("-contradictions", "reviewed_at", "pk"), 100)
    candidates = pruning.explain(shown.items)
    context = {
        "page": shown,
        "candidates": candidates,
        "tokens": sum(candidate.tokens for candidate in candidates),
        "agents": known_agents(),
        "form": LimitsForm.of(request, pruning.limits()),
    }
    return render(request, "rules_app/rules/prune.html", context)


@action(Right.CURATE)
def set_limits(request: Request) -> HttpResponse:
    pruning.set_limits(request.actor, pruning.Limits(**_valid(LimitsForm.of(request))))
    return back(request, "Saved.")


@page(Right.READ)
def rule_set(request: Request) -> HttpResponse:
    asked, today = _valid(DaysForm(request.GET)), clock.today()
    day, against = asked["day"] or today - timedelta(days=7), asked["against"] or today
    earlier, later = sorted([day, against])
    found = history.compare(earlier, later)
    context = {
        "form": DaysForm(initial={"day": day, "against": against}),
        "day": day,
        "earlier": earlier,
        "later": later,
        "page": paging.in_order(request, history.active_on(day)),
        "differences": found,
        "can_roll_back": against >= today > day and any(each.can_roll_back for each in found),
        "seen": history.latest_change(),
    }
    return render(request, "rules_app/rules/rule_set.html", context)


@action(Right.CURATE)
def roll_back(request: Request) -> HttpResponse:
    asked = _valid(DaysForm.of(request))
    if asked["day"] is None:
        raise Invalid("Choose the day to go back to.")
    announce(request, history.roll_back(request.actor, asked["day"], seen=asked["seen"]))
    return redirect("rules")


def _valid(form: Form) -> dict[str, Any]:
    if not form.is_valid():
        raise Invalid(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    return form.cleaned_data
