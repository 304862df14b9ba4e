"""The part of a tool's form that sets its limits."""

from collections.abc import Iterator

from django import forms

from thrice.core.forms import Form, LongText


class LimitFields(Form):
    # The heading of a section that is shown open.
    unfolded = ""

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

    def clean_targets(self) -> list[str]:
        return [line.strip() for line in self.cleaned_data["targets"].splitlines() if line.strip()]

    def by_section(self) -> Iterator[tuple[str, list[forms.BoundField], bool]]:
        for heading, fields, has_errors in super().by_section():
            yield heading, fields, has_errors or heading == self.unfolded
