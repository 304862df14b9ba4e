from functools import cached_property
from typing import Any, Self

from django import forms
from django.http import HttpRequest, QueryDict

from rules_app.checks import kinds, matching, values
from rules_app.checks.builder import controls
from rules_app.checks.builder.choices import Choices
from rules_app.checks.builder.picker import Picker
from rules_app.checks.builder.selectors import Scene
from rules_app.checks.kinds import KINDS, Check, Kind
from rules_app.models import MAX_RULE_LENGTH, Rule
from rules_app.rules.forms import RuleEditForm
from rules_app.shapes.selectors import shapes
from thrice.core.changes import Content
from thrice.core.errors import Invalid
from thrice.core.forms import LongText
from thrice.core.masked_edits import keep_secrets
from thrice.core.pages import Request
from thrice.core.redaction import mask_secrets, original
from thrice.core.text import parse_json, shorten

# A form that is sent with this field is drawn again and not saved. Its values are what the builder is to do.
REDRAW = "do"
_CODE = {"class": "code", "dir": "ltr", "spellcheck": "false", "rows": 2}
_NAME_TOOLS = (values.TOOL, values.TWO_TOOLS, values.TOOL_AND_TIMES)


def _kinds_by_group() -> list[tuple[str, dict[str, str]]]:
    groups: dict[str, dict[str, str]] = {}
    for name, kind in KINDS.items():
        groups.setdefault(kind.group, {})[name] = kind.label
    return list(groups.items())


class _ToolsField(forms.MultipleChoiceField):
    """A check may name a tool that has not been called yet."""

    widget = forms.CheckboxSelectMultiple

    def valid_value(self, value: str) -> bool:
        return True


class CheckForm(RuleEditForm):
    kind = forms.ChoiceField(label="The check", choices=_kinds_by_group)
    value = LongText(rows=1, required=False)
    second = forms.CharField(required=False)
    replacement = forms.CharField(
        label="A repair replaces it with", required=False, help_text="Empty removes it."
    )
    tools = _ToolsField(required=False)
    tool = forms.CharField(label="Another tool, by its name", required=False)
    argument = forms.CharField(
        label="In this argument", required=False, widget=forms.TextInput({"list": "argument-names"})
    )
    when = LongText(label="When it applies, in CEL", required=False)
    trajectory = forms.BooleanField(required=False, label="The judge also reads the calls and their results")
    answer_only = forms.BooleanField(
        required=False,
        label="Leave tool calls alone",
        help_text="Otherwise it also reads every text that a mutating call sends.",
    )
    enforce = forms.ChoiceField(label="When it is broken", required=False, widget=forms.RadioSelect)
    fix = forms.BooleanField(
        required=False, label="Repair violations", help_text="The original is kept, and all checks run again."
    )

    # The step that it is built beside, if there is one.
    scene: Scene | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._every_field = self.fields
        self.posted = QueryDict()
        self.pickers: dict[str, Picker] = {}
        self.set_aside = ""

    @classmethod
    def of(cls, request: HttpRequest, instance: object = None, **initial: Any) -> Self:
        if REDRAW in request.POST:
            typed = request.POST.dict() | {"tools": request.POST.getlist("tools")}
            form = cls(initial=typed)
        else:
            form = super().of(request, instance, **initial)
        form.posted, form.set_aside = request.POST, request.POST.get("set_aside", "")
        return form

    @classmethod
    def as_typed(cls, content: Content) -> dict[str, Any]:
        check = Check(**(content["check_spec"] or {"kind": "max_chars", "value": ""}))
        enforce = ("review" if check.review else "on") if content["enforce"] else None
        return content | as_typed(check) | {"enforce": enforce}

    def sent(self) -> Content:
        for picker in self.pickers.values():
            picker.refuse_if_unfinished()
        chosen = {name: bool(self.cleaned_data.get(name)) for name in ("enforce", "fix")}
        return {"check_spec": self.built().stored(), **chosen}

    def changed_from(self, base: Content) -> Content:
        # If the check has been removed since, there is nothing for a changed option to apply to.
        return super().changed_from(base) if self.edited.check_spec else self.sent()

    def catch_up(self) -> None:
        super().catch_up()
        self.posted = QueryDict()
        self.fit_to_kind()

    def typed(self, name: str) -> Any:
        return (self.data if self.is_bound else self.initial).get(name) or ""

    def _put(self, name: str, value: Any) -> None:
        if self.is_bound:
            self.data = data = self.data.copy()  # type: ignore[attr-defined]
            data[name] = value
        else:
            self.initial[name] = value

    @property
    def definition(self) -> Kind:
        return KINDS.get(self.typed("kind"), KINDS["max_chars"])

    @property
    def chosen_tools(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [*self._ticked, self.typed("tool").strip()])))

    def fit_to_kind(self) -> None:
        """Keeps the inputs that the chosen kind uses, and brings each condition and its rows into step."""
        self.fields = dict(self._every_field)
        self._bound_fields_cache: dict[str, forms.BoundField] = {}
        kind, tools = self.definition, self.chosen_tools
        self._keep_value_for_its_kind()
        self._label_value()
        used = {
            "second": len(kind.takes.inputs) > 1,
            "replacement": kind.removes,
            "argument": tools and not (kind.before_call or kind.in_context),
            "trajectory": kind.judged and not tools,
            "answer_only": kind.bans and not (kind.before_call or tools),
            "fix": kind.repairable,
        }
        for unused in (field for field, wanted in used.items() if not wanted):
            del self.fields[unused]
        guarded = (
            self.typed("second" if kind.takes is values.TWO_TOOLS else "value")
            if kind.takes in _NAME_TOOLS
            else ""
        )
        self.choices = Choices(
            shapes(self.edited.agent, self.scene.run if self.scene else None),
            [*tools, *filter(None, [guarded])],
        )
        self.offer("tools", [(name, name) for name in sorted({*self.choices.shapes, *self._ticked})])
        self._offer_consequences()
        names = ["value", "when"] if kind.in_context else ["when"]
        self.pickers = {name: Picker(name, self.typed(name), self.posted, self.choices) for name in names}
        for name, picker in self.pickers.items():
            self._put(name, picker.cel)
            self.fields[name].widget.attrs |= _CODE

    @property
    def _ticked(self) -> list[str]:
        return self.posted.getlist("tools") if self.posted else list(self.typed("tools"))

    def _keep_value_for_its_kind(self) -> None:
        """A condition waits unseen while another kind is tried, and the other way round."""
        before = KINDS.get(self.posted.get("drawn_kind", ""))
        if REDRAW not in self.posted:
            return
        if before and bool(before.in_context) != bool(self.definition.in_context):
            self.initial["value"], self.set_aside = self.set_aside, self.typed("value")
        elif self.definition.takes.choices:
            self.initial["value"] = self.posted.getlist("value")

    def _label_value(self) -> None:
        takes = self.definition.takes
        if takes.choices:
            self.fields["value"] = forms.MultipleChoiceField(
                choices=[(name, name.replace("_", " ").capitalize()) for name in takes.choices],
                widget=forms.CheckboxSelectMultiple,
                required=False,
            )
        elif takes in _NAME_TOOLS:
            self.fields["value"] = forms.CharField(
                required=False, widget=forms.TextInput({"list": "tool-names"})
            )
        else:
            self.fields["value"] = LongText(rows=8 if takes is values.SCHEMA else 1, required=False)
            self.fields["value"].widget.attrs["dir"] = "auto"
        self.fields["second"].widget.attrs["list"] = takes is values.TWO_TOOLS and "tool-names"
        for field, (label, placeholder) in zip(("value", "second"), takes.inputs.items(), strict=False):
            self.fields[field].label = label
            self.fields[field].widget.attrs["placeholder"] = placeholder or False

    def _offer_consequences(self) -> None:
        kind = self.definition
        on_calls = self.chosen_tools or kind.before_call
        guards = kind.bans and not self.typed("answer_only")
        stop = "Stop the call, and tell the agent why" if on_calls else "Fail the attempt"
        offered = {
            "": "Only record it",
            "on": f"{stop}, or stop the call" if guards and not on_calls else stop,
        }
        if on_calls or guards or self.typed("enforce") == "review":
            offered["review"] = "Send the call to a reviewer"
        self.offer("enforce", list(offered.items()))

    def built(self) -> Check:
        return self._built_from(self.cleaned_data)

    def _built_from(self, typed: dict[str, Any]) -> Check:
        for name, picker in self.pickers.items():
            if picker.problem:
                raise Invalid(picker.problem, name)
        if "value" in self.pickers and not typed["value"]:
            raise Invalid("Pick what must be true, or write it in CEL.", "value")
        given = {name: value for name, value in typed.items() if name in Check.__dataclass_fields__}
        old = self.edited.checker if self.edited.check_spec else None
        tools = old.tools if old and set(old.tools) == set(self.chosen_tools) else self.chosen_tools
        # One tool's argument keeps the spelling that older programs read.
        lone = len(tools) == 1 and given.get("argument")
        given |= {"tool": tools[0] if lone else "", "tools": tools}
        # A rule that only records does not show what it would do if it were enforced, so that stays.
        unseen = old and not (self.edited.enforce or typed["enforce"]) and tuple(tools) == old.tools
        given["review"] = typed["enforce"] == "review" or bool(
            old and unseen and old.kind == typed["kind"] and old.review
        )
        try:
            if "second" in typed:
                given["value"] = [given["value"], typed["second"]]
            elif self.definition.takes is values.SCHEMA:
                given["value"] = parse_json(given["value"])
            check = kinds.parse(given)
        except Invalid as problem:
            raise Invalid(problem.message, "value") from problem
        return old if old and old == check else check

    @cached_property
    def so_far(self) -> Check | None:
        """The check as it is typed, with its secrets. None until there is one. Raises `Invalid`."""
        try:
            typed = {
                name: self.fields[name].clean(self[name].value())
                for name in CheckForm.base_fields
                if name in self.fields
            }
        except forms.ValidationError:
            return None
        if not typed["value"]:
            return None
        return Check(**original(keep_secrets(self._built_from(typed).stored(), self.edited.check_spec)))

    @property
    def conditions(self) -> dict[str, Any]:
        """By field, a picker and its rows as they are drawn."""
        scene = self.scene
        holds, here = (scene.holds, scene.values) if scene else (lambda _: None, {})
        return {
            name: {"picker": picker, "field": self[name], "groups": controls.groups(picker, holds, here)}
            for name, picker in self.pickers.items()
        }

    @property
    def argument_names(self) -> list[Any]:
        return [place.path[1] for place in self.choices.arguments if len(place.path) == 2]

    @property
    def verdict(self) -> tuple[str, str] | None:
        """What it makes of the step beside it: "flagged", "passed", "undecided" or "outside", and why."""
        try:
            check = self.so_far
        except Invalid:
            return None
        if not (check and self.scene) or check.judged:
            return None
        problem = mask_secrets(self.scene.problem(check))
        if not problem:
            return "outside" if problem is None else "passed", ""
        return ("undecided", problem) if matching.is_undecided(problem) else ("flagged", "")


class StepCheckForm(CheckForm):
    """A check for a step that went wrong, and the rule that it is to belong to."""

    rule = forms.RegexField(r"\A[0-9]{1,9}\Z", label="It belongs to", required=False, widget=forms.Select)
    text = LongText(
        label="The rule, as the agent will read it", rows=2, required=False, max_length=MAX_RULE_LENGTH
    )

    def offer_rules(self, unchecked: list[Rule]) -> None:
        listed = {str(rule.pk): f"Rule {rule.pk}: {shorten(rule.full_text, 90)}" for rule in unchecked}
        if chosen := self.typed("rule"):
            listed.setdefault(chosen, f"Rule {chosen}")
        self.fields["rule"].widget.choices = [("", "A new rule"), *listed.items()]
        self.target = next((rule for rule in unchecked if str(rule.pk) == chosen), self.edited)
        self.fields["text"].widget.attrs["placeholder"] = (
            self.wording or "One instruction that holds for any task."
        )

    @property
    def wording(self) -> str:
        """Words for the rule, if none are typed."""
        value, when = self.pickers.get("value"), self.pickers["when"]
        if not (value and value.sentence) or (when.cel and not when.sentence):
            return ""
        doing = f"calling {' or '.join(self.chosen_tools)}" if self.chosen_tools else "answering"
        return (
            f"Before {doing}{when.sentence and f', when {when.sentence}'}, make sure that {value.sentence}."
        )


def as_typed(check: Check) -> dict[str, Any]:
    """The form's initial values for a check."""
    takes, typed = check.definition.takes, vars(check) | {"tool": "", "tools": list(check.tools)}
    if len(takes.inputs) > 1:
        return typed | {"value": check.value[0], "second": check.value[1]}
    return typed | {"value": takes.typed(check.value)}


def posted_check(request: Request, rule: Rule | None) -> Check | None:
    """The check in a form that is being filled in, with its secrets. None until there is one."""
    form = CheckForm.of(request)
    form.edited = rule or Rule(agent=request.POST.get("agent", ""))
    form.fit_to_kind()
    return form.so_far
