from django import forms

from thrice.core.forms import SettingsForm


class ChannelForm(SettingsForm):
    name = forms.CharField(widget=forms.TextInput({"placeholder": "on-call"}))
    secret_env = forms.CharField(label="Environment variable")
    sender = forms.CharField(label="From")
    recipients = forms.CharField(label="To", help_text="Separate addresses with commas.")
    incidents = forms.BooleanField(label="Incidents, when they begin and when they are over", required=False)
    holds = forms.BooleanField(
        label="Held actions and anything else that blocks work, at once", required=False
    )
    reports = forms.BooleanField(label="Reports from agents’ heartbeats, at once", required=False)
    digest = forms.BooleanField(label="A daily digest of the inbox, unless it is empty", required=False)
    digest_hour = forms.IntegerField(label="Hour of the digest", min_value=0, max_value=23)
    quotes_runs = forms.BooleanField(
        label="Quote tasks, outputs and reasons",
        required=False,
        help_text="Otherwise a message names the run and links to it. What has been sent cannot be erased.",
    )
