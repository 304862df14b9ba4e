from django import forms

from agents_app.models import Checklist
from agents_app.schedules.forms import TimingForm
from agents_app.versions.forms import VersionForm
from thrice.core.forms import LongText


class ChecklistForm(TimingForm, VersionForm):
    body = LongText(
        label="Checklist",
        rows=10,
        required=False,
        strip=False,
        placeholder="- Is a ticket older than a day still unanswered?\n- Did yesterday’s post go out?",
        help_text="Markdown. The agent checks it with its own tools. While it is empty, no model is called.",
    )
    agent_edits = forms.ChoiceField(
        label="The agent may add and remove items",
        choices=Checklist.AgentEdits.choices,
        help_text="An item that it adds waits until you save the checklist, unless it shares between tasks.",
    )
