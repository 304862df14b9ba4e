from typing import Any, Self

from django import forms
from django.http import HttpRequest

from agents_app.models import LIMIT_FIELDS, Tool
from thrice.core.forms import JsonField, LongText, SettingsForm

_KEYS = [
    ("all", "All its arguments"),
    ("some", "Only the arguments named below"),
    ("none", "Nothing else: once per request"),
]
_SECRET_HELP: dict[str, str] = {
    Tool.Kind.SLACK: "The environment variable that holds the webhook's address, which is a secret.",
    Tool.Kind.EMAIL: "The environment variable that holds the mail server's address, such as "
    "smtp+tls://user:password@mail.example.com:587. The schemes smtps and smtp work too.",
}
# The fields that only some kinds of tool have.
_ONLY_FOR = {
    **dict.fromkeys(["url", "parameters", "secret_header"], (Tool.Kind.HTTP,)),
    **dict.fromkeys(["description", "secret_env"], (Tool.Kind.HTTP, Tool.Kind.SLACK, Tool.Kind.EMAIL)),
    **dict.fromkeys(["mutating", "honours_keys"], (Tool.Kind.HTTP, Tool.Kind.MCP)),
    **dict.fromkeys(["sender", "recipients"], (Tool.Kind.EMAIL,)),
}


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


class ToolForm(EndpointForm):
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
        help_text="Each call then carries an idempotency key, and is never blindly repeated. "
        "Untick this only for a tool that just reads: its calls are retried freely, and made in trials too.",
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

    daily_cap = forms.IntegerField(
        label="Calls a day at most",
        required=False,
        min_value=1,
        help_text="Limits are for a tool that changes something, and count the calls of all agents together.",
    )
    time_zone = forms.CharField(
        label="Time zone of that day",
        required=False,
        help_text="Such as Europe/Berlin. Empty for the workspace's.",
    )
    target_field = forms.CharField(
        label="Argument that holds the target",
        required=False,
        widget=forms.TextInput({"placeholder": "channel"}),
        help_text="Where the call goes: a channel, a community or a recipient.",
    )
    cooldown_hours = forms.FloatField(
        label="Hours that a target rests after each use",
        required=False,
        min_value=0,
        help_text="With no target argument, the whole tool rests.",
    )
    targets = LongText(
        rows=4,
        label="Targets to suggest",
        required=False,
        help_text="One a line. Empty for those that the schema lists, or else those used before.",
    )
    rank_by = forms.CharField(
        label="Metric that ranks them", required=False, help_text="Empty for the one with the most outcomes."
    )
    topic_field = forms.CharField(
        label="Argument that holds the topic",
        required=False,
        widget=forms.TextInput({"placeholder": "topic"}),
    )
    duplicate_hours = forms.FloatField(
        label="Hours before a topic may come up again",
        required=False,
        min_value=0,
        help_text="A week is 168.",
    )
    duplicates_by_target = forms.BooleanField(label="The same topic may go to another target", required=False)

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
        "Limits": list(LIMIT_FIELDS),
        "Repeats and verification": [
            "honours_keys",
            "keyed_by",
            "key_names",
            "verify_with",
            "verify_contains",
        ],
        "Advanced": ["secret_header", "approval_hours", "timeout_seconds"],
    }

    @classmethod
    def about(cls, request: HttpRequest, tool: Tool) -> Self:
        form = cls.of(
            request,
            tool,
            keyed_by="all" if tool.key_fields is None else "some" if tool.key_fields else "none",
            key_names=", ".join(tool.key_fields or []),
            verify_with=str(tool.verify_with or ""),
            targets="\n".join(tool.targets),
        )
        form.unfolded = "Limits" if "limits" in request.GET else ""
        for name, kinds in _ONLY_FOR.items():
            if tool.kind not in kinds:
                del form.fields[name]
        if tool.pk:
            del form.fields["name"]
        if tool.kind in _SECRET_HELP:
            form.fields["secret_env"].help_text = _SECRET_HELP[tool.kind]
        readers = Tool.objects.filter(mutating=False).exclude(pk=tool.pk).values_list("name", "name")
        form.offer("verify_with", [("", "Nothing"), *readers])
        return form

    def clean_targets(self) -> list[str]:
        return [line.strip() for line in self.cleaned_data["targets"].splitlines() if line.strip()]

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        keyed_by, names = values.pop("keyed_by", "all"), values.pop("key_names", "").replace(",", " ").split()
        if (keyed_by == "some") != bool(names):
            self.add_error(
                "key_names", "Name the arguments here, and choose “Only the arguments named below”."
            )
        values["key_fields"] = None if keyed_by == "all" else names
        return values
