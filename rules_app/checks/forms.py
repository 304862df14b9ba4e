from typing import Any

from django import forms

from rules_app.checks import kinds
from rules_app.checks.kinds import KINDS, Check
from rules_app.checks.values import SCHEMA
from rules_app.models import Rule
from rules_app.rules.forms import RuleEditForm
from thrice.core.changes import Content
from thrice.core.errors import Invalid
from thrice.core.forms import LongText
from thrice.core.masked_edits import keep_secrets
from thrice.core.pages import Request
from thrice.core.redaction import original
from thrice.core.text import parse_json


def _kinds_by_group() -> list[tuple[str, dict[str, str]]]:
    groups: dict[str, dict[str, str]] = {}
    for name, kind in KINDS.items():
        groups.setdefault(kind.group, {})[name] = kind.label
    return list(groups.items())


class CheckForm(RuleEditForm):
    kind = forms.ChoiceField(label="The check", choices=_kinds_by_group)
    value = LongText(rows=1, required=False)
    second = forms.CharField(required=False)
    replacement = forms.CharField(
        label="A repair replaces it with", required=False, help_text="Empty removes it."
    )
    tool = forms.CharField(
        label="In this tool’s calls",
        required=False,
        widget=forms.TextInput({"placeholder": "The final answer"}),
        help_text="With no tool, a ban also reads every call that may change something.",
    )
    argument = forms.CharField(label="In this argument", required=False)
    trajectory = forms.BooleanField(required=False, label="The judge also reads the tool calls")
    answer_only = forms.BooleanField(
        required=False,
        label="Leave tool calls alone",
        help_text="Otherwise, with no tool named, it also reads every text that a mutating call sends.",
    )
    enforce = forms.BooleanField(
        required=False,
        label="Enforce it",
        help_text="A violation fails the attempt. A mutating call that the check looks at is not sent.",
    )
    fix = forms.BooleanField(
        required=False, label="Repair violations", help_text="The original is kept, and all checks run again."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._every_field = self.fields

    @classmethod
    def as_typed(cls, content: Content) -> dict[str, Any]:
        return content | as_typed(Check(**(content["check_spec"] or {"kind": "max_chars", "value": ""})))

    def sent(self) -> Content:
        chosen = {name: self.cleaned_data.get(name, False) for name in ("enforce", "fix")}
        return {"check_spec": self.built().stored(), **chosen}

    def changed_from(self, base: Content) -> Content:
        # If the check has been removed since, there is nothing for a changed option to apply to.
        return super().changed_from(base) if self.edited.check_spec else self.sent()

    def catch_up(self) -> None:
        super().catch_up()
        self.fit_to_kind()

    def fit_to_kind(self) -> None:
        """Keeps the inputs that the chosen kind uses."""
        self.fields = dict(self._every_field)
        kind = KINDS.get(self["kind"].value(), KINDS["max_chars"])
        if kind.takes.choices:
            self.fields["value"] = forms.MultipleChoiceField(
                choices=[(name, name.replace("_", " ").capitalize()) for name in kind.takes.choices],
                widget=forms.CheckboxSelectMultiple,
                required=False,
            )
        for field, (label, placeholder) in zip(("value", "second"), kind.takes.inputs.items(), strict=False):
            self.fields[field].label = label
            self.fields[field].widget.attrs["placeholder"] = placeholder or False
        if kind.takes is SCHEMA:
            self.fields["value"].widget.attrs["rows"] = 8
        used = {
            "second": len(kind.takes.inputs) > 1,
            "replacement": kind.removes,
            "tool": not kind.before_call,
            "argument": not (kind.before_call or kind.in_context),
            "trajectory": kind.judged,
            "answer_only": kind.bans and not kind.before_call,
            "fix": kind.repairable,
        }
        for unused in (field for field, wanted in used.items() if not wanted):
            del self.fields[unused]

    def built(self) -> Check:
        given = {
            name: value for name, value in self.cleaned_data.items() if name in Check.__dataclass_fields__
        }
        try:
            if "second" in self.cleaned_data:
                given["value"] = [given["value"], self.cleaned_data["second"]]
            elif KINDS[given["kind"]].takes is SCHEMA:
                given["value"] = parse_json(given["value"])
            return kinds.parse(given)
        except Invalid as problem:
            raise Invalid(problem.message, "value") from problem


def as_typed(check: Check) -> dict[str, Any]:
    """The form's initial values for a check."""
    takes = check.definition.takes
    if len(takes.inputs) > 1:
        return vars(check) | {"value": check.value[0], "second": check.value[1]}
    return vars(check) | {"value": takes.typed(check.value)}


def posted_check(request: Request, rule: Rule | None) -> Check | None:
    """The check in a form that is being filled in, with its secrets. None until there is one."""
    form = CheckForm.of(request)
    form.fit_to_kind()
    if not (form.is_valid() and form.cleaned_data["value"]):
        return None
    return Check(**original(keep_secrets(form.built().stored(), rule and rule.check_spec)))
