from typing import Any

from django import forms

from rules_app.corrections.services import as_typed
from rules_app.rules.forms import DraftForm, agent_field, rule_id_field, share_field
from thrice.core.forms import JsonField, LongText, TagsField

_SHORT_ARGUMENT = 60


class DecisionForm(DraftForm):
    """Every field that a decision on an inbox item can have. Only those that were sent count."""

    rule = rule_id_field()
    check_of = rule_id_field()
    share = share_field()
    other_agent = agent_field()
    other_tags = TagsField(label="Only for runs tagged")
    versions = forms.RegexField(r"\A\d{1,9},\d{1,9}\Z", required=False)
    note = LongText(label="Reason", rows=2, required=False)
    make_rule = forms.BooleanField(required=False, label="Make it a rule now")
    arguments = JsonField(rows=6, help_text="Edit them to send something else. An edit is also a correction.")
    result = LongText(label="What it returned, if you know", rows=2, required=False)
    task = LongText(rows=2, required=False)
    output = LongText(rows=8, required=False, help_text="Later stages read your version.")
    playbook = forms.CharField(required=False)
    section = forms.CharField(required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["text"].required = False
        self._long_arguments = self._set_long_arguments_apart()
        self.sent = [name for name in self.fields if name in self.data]
        if self.is_bound:
            # The item's other forms show their usual values again, and a ticked box that was not sent is off.
            unsent = {
                name: self.fields[name].prepare_value(value)
                for name, value in self.initial.items()
                if name != "make_rule"
            }
            self.data = unsent | {name: self.data[name] for name in self.sent}

    def _set_long_arguments_apart(self) -> dict[str, tuple[str, str]]:
        """Gives each a text box of its own, free of JSON's escapes. By field: its name and its text."""
        arguments = self.initial.get("arguments")
        if not isinstance(arguments, dict):
            return {}
        long = {
            name: value
            for name, value in arguments.items()
            if isinstance(value, str) and (len(value) > _SHORT_ARGUMENT or "\n" in value)
        }
        apart = {f"argument_{number}": pair for number, pair in enumerate(long.items())}
        for field, (name, value) in apart.items():
            rows = min(16, 3 + value.count("\n") + len(value) // 80)
            self.fields[field] = LongText(label=name, rows=rows, required=False, strip=False)
            self.fields[field].widget.attrs["dir"] = "auto"
        if apart:
            self.fields["arguments"].label = "Other arguments"
            self.fields["arguments"].widget.attrs["rows"] = 3
        rest = {name: value for name, value in arguments.items() if name not in long}
        self.initial = {**self.initial, "arguments": rest} | {field: pair[1] for field, pair in apart.items()}
        return apart

    @property
    def long_arguments(self) -> list[forms.BoundField]:
        return [self[field] for field in self._long_arguments]

    @property
    def typed(self) -> str:
        """What the person wrote, to show again if the item no longer has a form for it."""
        return "\n".join(
            self.data[name]
            for name in ("text", "note", "task", "output", *self._long_arguments)
            if name in self.sent and self.data[name] != self.initial.get(name)
        )

    def values(self) -> dict[str, Any]:
        values = {name: self.cleaned_data[name] for name in self.sent}
        if values.get("versions"):
            values["versions"] = [int(number) for number in values["versions"].split(",")]
        if not str(self.data.get("arguments", "")).strip():
            values.pop("arguments", None)
        for field, (name, original) in self._long_arguments.items():
            if field in values and isinstance(values.setdefault("arguments", {}), dict):
                text = values.pop(field)
                values["arguments"][name] = original if as_typed(text) == as_typed(original) else text
        return values
