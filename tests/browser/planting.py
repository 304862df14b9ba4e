"""Puts harmless markup into every stored text, behind the back of any validation."""

from django.apps import apps
from django.db import models, transaction

from thrice.core.fields import Tags

# It breaks out of an attribute or of text, is short enough for any name, and fits in an address.
MARK = "\"'><x-planted>"

# No page shows a text of these.
_UNSHOWN = {
    *("core.SignInLink", "core.SignInTry", "core.AnsweredRequest", "core.QueueMessage", "core.Lock"),
    *("llm.Setback", "runs_app.Trace", "agents_app.Handout", "agents_app.Told", "rules_app.Unchecked"),
    "runs_app.Toolset",
    "rules_app.Judgement",
}
# Thrice writes or checks these in a form of its own, and reads them back as such. So it does with choices.
_PARSED = {
    *("password", "digest", "fingerprint", "signature", "cron", "time_zone", "encoder", "read_under"),
    *("Process.kind", "Decision.actor_key", "Decision.item", "Decision.right", "Decision.changes"),
    *("Mark.kind", "Comment.kind", "Run.phase", "Run.evaluated_status", "Setting.name", "Setting.value"),
    *("Comparison.baseline", "Comparison.own_criterion", "TrialRun.arm", "SyncedFile.basis"),
    *("RuleVersion.action", "SetAside.model", "SetAside.key", "SetAside.url"),
    *("Image.media_type", "Attachment.name"),
    "Run.toolset",
    *("JudgeTest.key", "JudgedRun.replies"),
    *("Rollout.verdict", "Rollout.dismissed", "Receipt.rollouts"),
    *("BackTest.key", "BackTest.editor", "BackTest.figures"),
    "ConditionDraft.key",
    *("Resumption.before", "Upload.score_scale"),
    *("FailureGroup.kind", "FailureGroup.subject"),
}
_PARSED_KEYS = {"kind", "role", "type", "outcome"}


@transaction.atomic
def plant(remote):
    """Marks every text. Prose also gets closing tags, a script, and images at the `remote` address."""
    more = (
        f"\n\n</textarea></title></option></script>{MARK}<script>document.body.append(document.createElement("
        f"'x-planted'))</script><img src='{remote}/html'>\n\n![image]({remote}/markdown) ![image][1] "
        f"[link](javascript:void(0))\n\n[1]: {remote}/reference"
    )
    for model in apps.get_models():
        fields = [field for field in model._meta.concrete_fields if _is_free_text(field)]
        if not fields or _left_alone(model):
            continue
        rows = list(model._base_manager.order_by("pk"))
        assert rows, f"There is no {model._meta.label} to plant markup in. Add one to the workspace."
        for field in fields:
            filled = [row for row in rows if getattr(row, field.name)]
            # What is empty everywhere is filled in the oldest row, so that its page shows it.
            for row in filled or rows[:1]:
                setattr(row, field.name, _marked(field, getattr(row, field.name), more))
        for row in rows:
            row.save(update_fields=[field.name for field in fields])


def _left_alone(model):
    """The database keeps the derived tables in step by itself."""
    meta = model._meta
    return (
        model.__module__.startswith("django.")
        or meta.db_table.startswith("derived_")
        or meta.label in _UNSHOWN
    )


def _is_free_text(field):
    return (
        isinstance(field, models.CharField | models.TextField | models.JSONField | Tags)
        and not (field.choices or field.primary_key)
        and not _PARSED & {field.name, f"{field.model.__name__}.{field.name}"}
    )


def _marked(field, value, more):
    if isinstance(field, Tags):
        return [MARK + tag for tag in value or ["tag"]]
    if isinstance(field, models.JSONField):
        return _marked_json(value)
    if isinstance(field, models.TextField):
        return f"{MARK} {value}{more}"
    return (MARK + value)[: field.max_length]


def _marked_json(value):
    if isinstance(value, dict):
        return {key: held if key in _PARSED_KEYS else _marked_json(held) for key, held in value.items()}
    if isinstance(value, list):
        return [_marked_json(held) for held in value]
    return MARK + value if value and isinstance(value, str) else value
