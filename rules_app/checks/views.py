from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from rules_app.checks.builder import selectors as scenes
from rules_app.checks.builder.selectors import Scene
from rules_app.checks.builder.services import check_step
from rules_app.checks.forms import CheckForm, StepCheckForm, as_typed
from rules_app.condition_drafts import selectors as condition_drafts
from rules_app.corrections.selectors import draft_of
from rules_app.models import UNCHECKED, Rule
from rules_app.rules import selectors as rule_selectors
from rules_app.rules import services as rules
from rules_app.shapes.selectors import shapes
from runs_app.models import Run
from runs_app.runs import lists
from thrice.core.editors import base_version
from thrice.core.errors import Invalid
from thrice.core.pages import Request, action, done, form_page, warn, whole_number
from thrice.core.redaction import warnings_for
from thrice.core.roles import Right


@form_page(Right.CURATE)
def check_form(request: Request, pk: int) -> HttpResponse:
    rule = get_object_or_404(Rule, pk=pk)
    run = Run.objects.filter(pk=whole_number(request, "run")).first() if "run" in request.GET else None
    scene = _scene(request, run) if run else scenes.scene_of(rule)
    wanted = request.method != "POST" and (not rule.check_spec or "suggested" in request.GET)
    suggested = rule_selectors.suggested_check(rule) if wanted else None
    if "drafted" in request.GET and request.method != "POST" and (draft := condition_drafts.current(rule)):
        suggested = draft.offer or suggested
    initial = as_typed(suggested) if suggested else {}
    if wanted and not (suggested or rule.check_spec) and (scene.call if scene else shapes(rule.agent)):
        initial = {"kind": "condition", "tools": scene.tools if scene else []}
    form = CheckForm.editing(request, rule, **initial)
    form.scene = scene
    form.fit_to_kind()

    def save(values: dict[str, Any]) -> HttpResponse:
        saved = rules.edit_rule(request.actor, rule, values["version"], **form.sent())
        return done(request, f"The check is saved in version {saved.version}.", saved)

    return form.submit(save) or _show(request, form, "form.html", rule=rule, suggested=suggested)


@form_page(Right.CURATE)
def check_of_step(request: Request, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    run.refuse_if_erased("corrected")
    if not (scene := _scene(request, run)):
        raise Invalid(
            f"No check reads that step of run {pk}. It may be gone, or only repeat an earlier turn."
        )
    (unchecked, flagging), correction = scenes.rules_for(scene), scenes.correction_at(scene)
    initial: dict[str, Any] = {"kind": "condition", "tools": scene.tools}
    if correction and correction.rule in unchecked:
        initial["rule"] = str(correction.rule_id)
    elif correction and not correction.rule_id and request.method != "POST":
        initial["text"] = draft_of(correction)["text"]
    form = StepCheckForm.of(request, **initial)
    form.edited, form.scene = Rule(agent=run.agent), scene
    form.fit_to_kind()
    form.offer_rules(unchecked)

    def save(values: dict[str, Any]) -> HttpResponse:
        text, existing = values["text"] or form.wording, int(values["rule"] or 0)
        rule = check_step(request.actor, scene, form.sent(), text, existing)
        warn(request, warnings_for(rule.text))
        effect = "is enforced" if rule.enforce else "only records until you enforce it"
        said = f"Rule {rule.pk} is active, and its check {effect}."
        return done(request, said, lists.back_to(request, run, scene.step, scene.number))

    return form.submit(save) or _show(request, form, "of_step.html", correction=correction, flagging=flagging)


def _scene(request: Request, run: Run) -> Scene | None:
    return scenes.scene_at(run, whole_number(request, "step") or None, whole_number(request, "call") or None)


def _show(request: Request, form: CheckForm, page: str, **context: Any) -> HttpResponse:
    template = "inputs.html" if request.htmx else page
    return form.show(request, f"rules_app/checks/{template}", scene=form.scene, **context)


@action(Right.CURATE)
def remove_check(request: Request, pk: int) -> HttpResponse:
    rule = rules.edit_rule(request.actor, get_object_or_404(Rule, pk=pk), base_version(request), **UNCHECKED)
    return done(request, f"Version {rule.version} has no check.", rule)
