from django import forms

from agents_app.memory import notes
from agents_app.versions.forms import AgentsField, VersionForm
from thrice.core.forms import Form, LongText


class EntryForm(Form):
    text = LongText(
        label="A fact to remember",
        rows=2,
        max_length=notes.LONGEST,
        placeholder="Our customers are mostly in Europe, so mornings mean CET.",
    )


class EntryEditForm(EntryForm, VersionForm):
    pass


class NoteForm(Form):
    text = LongText(
        label="A note for today and tomorrow",
        rows=2,
        max_length=notes.LONGEST,
        placeholder="The launch has moved to Thursday.",
    )


class DocumentForm(VersionForm):
    slug = forms.CharField(label="Name", widget=forms.TextInput({"placeholder": "content-calendar"}))
    agents = AgentsField(
        label="Granted to",
        help_text="No other agent can find or read it. An outside agent is listed once it has a token.",
    )
    locked = forms.TypedChoiceField(
        label="Agents may",
        choices=[(True, "Only read it (locked)"), (False, "Read and write it")],
        coerce=lambda choice: choice == "True",
        required=False,
        empty_value=None,
        help_text="If they write it, each reads what the others wrote.",
    )
    body = LongText(
        label="Markdown",
        rows=24,
        strip=False,
        required=False,
        placeholder="# This week\n\n- Monday: dark mode",
    )
