from django import forms

from rules_app.rule_files.formats import dates, reader
from thrice.core.errors import Invalid
from thrice.core.forms import Form, LongText


class ImportForm(Form):
    file = forms.FileField(required=False, allow_empty_file=True, help_text=f"Up to {reader.MOST_MB} MB.")
    text = LongText(
        label="Or paste its text",
        rows=8,
        required=False,
        strip=False,
        placeholder="## Tone\n- [2026-02-10] Never use hashtags.",
    )
    agent = forms.CharField(
        label="For the agent",
        required=False,
        widget=forms.TextInput({"list": "agent-slugs", "placeholder": "All agents"}),
    )
    name = forms.CharField(required=False, max_length=255, widget=forms.HiddenInput)
    dates = forms.ChoiceField(required=False, choices=[(order, order) for order in dates.ORDERS])
    slug = forms.CharField(required=False)

    def source(self) -> tuple[str, str]:
        """The file's text and name."""
        file = self.cleaned_data["file"]
        if file and self.cleaned_data["text"].strip():
            raise Invalid("Choose a file or paste text, not both.", "file")
        text = reader.text_of(file.read(reader.MOST_MB * 2**20 + 1) if file else self.cleaned_data["text"])
        if not text.strip():
            raise Invalid("This file is empty." if file else "Choose a file or paste its text.", "file")
        return text, file.name if file else self.cleaned_data["name"] or "pasted text"
