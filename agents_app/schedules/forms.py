from typing import Any

from django import forms
from django.conf import settings

from agents_app.models import Schedule
from agents_app.schedules import timing
from thrice.core import clock
from thrice.core.errors import Invalid
from thrice.core.forms import Form, LongText, SettingsForm, TagsField


class TimingForm(Form):
    cron = forms.CharField(
        label="When",
        help_text="Minute, hour, day of the month, month, day of the week.",
        widget=forms.TextInput({"class": "code", "dir": "ltr", "spellcheck": "false", "autocomplete": "off"}),
    )
    time_zone = forms.CharField(widget=forms.TextInput({"list": "zones", "autocomplete": "off"}))

    zones = staticmethod(timing.zones)

    def times(self) -> dict[str, Any]:
        return explained(self["cron"].value() or "", self["time_zone"].value() or "")


class ScheduleForm(TimingForm, SettingsForm):
    slug = forms.CharField(label="Name", widget=forms.TextInput({"placeholder": "morning-briefing"}))
    target = forms.ChoiceField(label="Starts")
    task = LongText(
        required=False,
        help_text="{date} and {time} become the slot’s. If it is left empty, a pipeline does its own task.",
    )
    tags = TagsField(help_text="They select the rules and playbooks that its runs read.")
    if_missed = forms.ChoiceField(label="If slots were missed", choices=Schedule.IfMissed.choices)
    if_overlapping = forms.ChoiceField(
        label="If the last run is still going", choices=Schedule.IfOverlapping.choices
    )


def explained(cron: str, zone: str) -> dict[str, Any]:
    now = clock.now()
    try:
        given = timing.checked(cron, zone or settings.TIME_ZONE, now)
    except Invalid as problem:
        return {"problem": problem.message}
    return {"timing": given, "upcoming": given.preview(now)}
