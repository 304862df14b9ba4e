from django import forms

from agents_app.versions.forms import AgentsField, VersionForm
from thrice.core.forms import LongText, TagsField


class PlaybookForm(VersionForm):
    slug = forms.CharField(label="Name", widget=forms.TextInput({"placeholder": "refund-policy"}))
    owner = forms.ChoiceField(label="Who may read it", required=False)
    tags = TagsField(label="Only for runs tagged")
    outside_agents = AgentsField(
        label="Given to outside agents",
        help_text="Each is listed once it has a token. For an agent that runs here, tick it in its set-up.",
    )
    body = LongText(
        label="Markdown", rows=24, strip=False, placeholder="# Refunds\n\n- Ask for the order number first."
    )
