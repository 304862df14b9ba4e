from typing import Any

from django import forms

from agents_app.tools.limits.forms import LimitFields
from thrice.core.forms import JsonField, LongText, SettingsForm

_KEYS = [
    ("all", "All its arguments"),
    ("some", "Only the arguments named below"),
    ("none", "Nothing else: once per request"),
]


class EndpointForm(SettingsForm):
    name = forms.CharField(help_text="Letters, digits, hyphens and underscores. Fixed once saved.")
    url = forms.CharField(
        label="Address", help_text="Nothing that a model says changes it, and redirects are not followed."
    )
    secret_env = forms.CharField(
        label="Secret variable",
        required=False,
        help_text="The THRICE_KEY_… environment variable that holds its credential, if it has one.",
    )
    secret_header = forms.CharField(
        label="Header for the secret", help_text="In Authorization it is sent as a bearer token."
    )


class ToolForm(EndpointForm, LimitFields):
    description = LongText(
        rows=2, required=False, help_text="The model reads this to decide when to call it."
    )
    parameters = JsonField(
        rows=7,
        help_text="A JSON Schema. Arguments are checked against it, and then posted as the JSON body.",
        placeholder='{"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}',
    )
    sender = forms.CharField(label="From")
    recipients = forms.CharField(
        label="May write to",
        required=False,
        help_text="Addresses and @domains, separated by commas. Empty allows anyone.",
    )
    mutating = forms.BooleanField(
        required=False,
        label="It changes something",
        help_text="Each call then carries an idempotency key, and is never blindly repeated.",
    )
    needs_approval = forms.BooleanField(required=False, label="A reviewer approves each call")
    honours_keys = forms.BooleanField(
        required=False,
        label="Its server honours Idempotency-Key",
        help_text="If so, a call with an unknown outcome is sent again. If not, it waits for an operator.",
    )
    keyed_by = forms.ChoiceField(label="Two calls for one request are the same if they share", choices=_KEYS)
    key_names = forms.CharField(
        label="Arguments in the key", required=False, widget=forms.TextInput({"placeholder": "order_id"})
    )
    verify_with = forms.ChoiceField(
        label="Verify its success with",
        required=False,
        help_text="A read-only tool. It takes its arguments, by name, from the call and its result.",
    )
    verify_contains = forms.CharField(label="The verifying reply must contain", required=False)
    approval_hours = forms.IntegerField(label="Hours until an approval expires", min_value=1)
    timeout_seconds = forms.IntegerField(label="Time-out in seconds", min_value=1)

    sections = {
        "": [
            "name",
            "description",
            "url",
            "parameters",
            "secret_env",
            "sender",
            "recipients",
            "mutating",
            "needs_approval",
        ],
        "Limits": list(LimitFields.base_fields),
        "Repeats and verification": [
            "honours_keys",
            "keyed_by",
            "key_names",
            "verify_with",
            "verify_contains",
        ],
        "Advanced": ["secret_header", "approval_hours", "timeout_seconds"],
    }

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        keyed_by, names = values.pop("keyed_by", "all"), values.pop("key_names", "").replace(",", " ").split()
        if (keyed_by == "some") != bool(names):
            self.add_error(
                "key_names", "Name the arguments here, and choose “Only the arguments named below”."
            )
        values["key_fields"] = None if keyed_by == "all" else names
        return values
