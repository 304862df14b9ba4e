"""The calls that wait for a person, and those whose result only an operator can give."""

import json
from contextlib import suppress
from typing import Any

from django.db.models import QuerySet

from agents_app.models import Effect, Hold, StageRun, Tool
from agents_app.pipelines import stages
from agents_app.tools.results import as_json
from thrice.core.redaction import original

NO_RESULT = "An operator confirmed that this went through."


def waiting_holds() -> QuerySet[Hold]:
    return Hold.objects.filter(state=Hold.State.WAITING)


def vouched_for(**lookups: Any) -> list[tuple[Hold, Effect]]:
    """The calls that an operator said went through, so that their result is that operator's word."""
    settled = Hold.objects.filter(kind=Hold.Kind.UNKNOWN, state=Hold.State.SETTLED, **lookups)
    found = {
        effect.pk: (hold, effect)
        for hold in settled.order_by("pk").prefetch_related("effects")
        for effect in hold.effects.all()
        if effect.state == Effect.State.DONE and effect.result == hold.note
    }
    return list(found.values())


def wanting_a_result(**lookups: Any) -> list[tuple[Hold, Effect]]:
    """Those whose result is absent, lacks a field, or may be why a verifying call confirmed nothing."""

    def doubted(effect: Effect) -> bool:
        stage = StageRun.objects.filter(intent=effect.intent).last()
        latest = stage and stage.pipeline_run.tries.last()
        return effect.verified is False or bool(latest and latest.state == StageRun.State.UNCONFIRMED)

    return [
        (hold, effect)
        for hold, effect in vouched_for(**lookups)
        if effect.result == NO_RESULT or fields_needed(effect) or doubted(effect)
    ]


def needs(hold: Hold) -> list[str]:
    if hold.kind != Hold.Kind.UNKNOWN:
        return []
    return [
        name
        for effect in hold.effects.all()
        if effect.state != Effect.State.NOT_DONE
        for name in fields_needed(effect)
    ]


def fields_needed(effect: Effect, result: str | None = None) -> list[str]:
    """The fields that verifying calls will look for, and that the call would lack with this result."""
    own = _fields(effect.arguments, effect.result if result is None else result)
    wanted = [name for name in _verifying_schema(effect).get("required", []) if name not in own]
    if stage := StageRun.objects.filter(intent=effect.intent).select_related("pipeline_run").last():
        others = Effect.objects.filter(intent=effect.intent, state=Effect.State.DONE).exclude(pk=effect.pk)
        known = _fields({}, stage.output)
        for other in others:
            known |= _fields(other.arguments, other.result)
        paths = stages.fields_read(stage.pipeline_run.stages, stage.name)
        wanted += [path for path in paths if not _has(known | own, path)]
    return list(dict.fromkeys(wanted))


def as_result(effect: Effect, typed: str) -> str:
    """Where one field is needed, a bare value such as `p17` stands for a result with that field."""
    needed, value = fields_needed(effect, ""), as_json(typed)
    if len(needed) != 1 or len(typed.split()) != 1 or isinstance(value, dict | list):
        return typed
    declared = _verifying_schema(effect).get("properties", {}).get(needed[0])
    if not isinstance(value, str) and not (
        isinstance(declared, dict) and declared.get("type") in ("integer", "number")
    ):
        value = typed
    for key in reversed(needed[0].split(".")):
        value = {key: value}
    return json.dumps(value, ensure_ascii=False)


def _verifying_schema(effect: Effect) -> dict[str, Any]:
    return (
        Tool.objects.filter(name=effect.tool).values_list("verify_with__parameters", flat=True).first() or {}
    )


def _fields(arguments: dict[str, Any], result: str) -> dict[str, Any]:
    said = as_json(original(result))
    return arguments | (said if isinstance(said, dict) else {})


def _has(fields: dict[str, Any], path: str) -> bool:
    with suppress(KeyError):
        stages.field_at(fields, path)
        return True
    return False
