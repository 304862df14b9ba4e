from django import forms

from agents_app.memory import notes
from agents_app.versions.forms import VersionForm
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
    locked = forms.BooleanField(
        required=False, label="Locked", help_text="Agents may read it and not write it."
    )
    body = LongText(
        label="Markdown",
        rows=24,
        strip=False,
        required=False,
        placeholder="# This week\n\n- Monday: dark mode",
    )
