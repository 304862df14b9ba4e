from itertools import groupby

from django import forms

from rules_app.checks import kinds
from rules_app.checks.kinds import KINDS, Check
from thrice.core.errors import Invalid
from thrice.core.forms import Form, LongText
from thrice.core.text import parse_json

# The label and the placeholder of each input, by what the kind takes.
_INPUTS: dict[str, list[tuple[str, str]]] = {
    "number": [("How many", "280")],
    "words": [("Words or phrases, separated by commas", "guarantee, risk-free")],
    "expression": [("Regular expression", r"#\w+")],
    "text": [("Text", "- Team Acme")],
    "schema": [("JSON Schema", '{"type": "object", "required": ["title"]}')],
    "two tools": [("First this tool", "get_order"), ("Only then this one", "refund_order")],
    "tool": [("Tool", "delete_account")],
    "tool and times": [("Tool", "search"), ("How many times", "3")],
}
_KIND_CHOICES = [
    (group, [(name, kind.label) for name, kind in named])
    for group, named in groupby(KINDS.items(), lambda item: item[1].group)
]


class CheckForm(Form):
    kind = forms.ChoiceField(label="The check", choices=_KIND_CHOICES)
    value = LongText(rows=1, required=False)
    second = forms.CharField(required=False)
    replacement = forms.CharField(
        label="A repair replaces it with", required=False, help_text="Empty removes it."
    )
    tool = forms.CharField(
        label="In this tool’s calls",
        required=False,
        widget=forms.TextInput({"placeholder": "The final answer"}),
    )
    argument = forms.CharField(label="In this argument", required=False)
    trajectory = forms.BooleanField(required=False, label="The judge also reads the tool calls")
    answer_only = forms.BooleanField(
        required=False,
        label="Leave tool calls alone",
        help_text="Otherwise, with no tool named, enforcing also stops mutating calls that hold such text.",
    )
    enforce = forms.BooleanField(
        required=False,
        label="Enforce it",
        help_text="A violation fails the attempt. A mutating call that the check looks at is not sent.",
    )
    fix = forms.BooleanField(
        required=False, label="Repair violations", help_text="The original is kept, and all checks run again."
    )
    version = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def fit_to_kind(self) -> None:
        """Keeps the inputs that the chosen kind uses."""
        name = self["kind"].value()
        kind = KINDS.get(name, KINDS["max_chars"])
        inputs = (
            [("A question to which yes is right", "Is the tone calm and polite?")]
            if name == "judge"
            else _INPUTS[kind.takes]
        )
        for field, (label, placeholder) in zip(("value", "second"), inputs, strict=False):
            self.fields[field].label, self.fields[field].widget.attrs["placeholder"] = label, placeholder
        self.fields["value"].widget.attrs["rows"] = 8 if kind.takes == "schema" else 1
        used = {
            "second": len(inputs) > 1,
            "replacement": str(name).startswith("forbid_"),
            "tool": kind.group != kinds.TOOLS,
            "argument": kind.group != kinds.TOOLS,
            "trajectory": name == "judge",
            "answer_only": name in KINDS and Check(name, None).bans,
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
            elif KINDS[given["kind"]].takes == "schema":
                given["value"] = parse_json(given["value"])
            return kinds.parse(given)
        except Invalid as problem:
            raise Invalid(problem.message, "value") from problem
