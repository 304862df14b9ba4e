from django import forms

from agents_app.models import Protocol
from thrice.core.forms import Form, LongText, SettingsForm, TagsField


class PanelForm(SettingsForm):
    slug = forms.CharField(label="Name", help_text="Lower-case letters, digits and hyphens, as in refunds.")
    members = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple,
        help_text="Each votes with its own model, rules and playbooks. Mixed models guard best.",
    )
    protocol = forms.ChoiceField(
        choices=Protocol.choices,
        widget=forms.RadioSelect,
        help_text="Weighted learns whom to trust. Quorum is for critical decisions: "
        "four members withstand one that is faulty, and seven withstand two.",
    )
    max_rounds = forms.IntegerField(label="Rounds at most", help_text="Of the weighted protocol, up to 10.")
    timeout_seconds = forms.IntegerField(
        label="Seconds for a turn", help_text="A member that works for longer has not voted."
    )
    metric = forms.CharField(
        required=False, help_text="When a run that followed a decision is given this outcome, trust moves."
    )
    metric_target = forms.FloatField(label="Value that counts as success")
    sections = {
        "": ["slug", "members", "protocol"],
        "Limits": ["max_rounds", "timeout_seconds"],
        "Learning from a metric": ["metric", "metric_target"],
    }


class QuestionForm(Form):
    question = LongText(rows=5)
    options = LongText(
        rows=3,
        required=False,
        help_text="One on each line. Leave it empty for an open question, which suits short answers.",
    )
    tags = TagsField(help_text="They select each member’s rules and playbooks.")
    task_key = forms.CharField(
        required=False, help_text="A ticket number, say. It ties the decision to the runs that follow it."
    )
    sections = {"": ["question", "options"], "More": ["tags", "task_key"]}
