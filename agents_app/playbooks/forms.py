from django import forms

from thrice.core.forms import Form, LongText, TagsField


class PlaybookForm(Form):
    slug = forms.CharField(label="Name", widget=forms.TextInput({"placeholder": "refund-policy"}))
    tags = TagsField(label="Only for runs tagged")
    owner = forms.ChoiceField(label="Who may read it", required=False)
    body = LongText(
        label="Markdown", rows=24, strip=False, placeholder="# Refunds\n\n- Ask for the order number first."
    )
    version = forms.IntegerField(widget=forms.HiddenInput, min_value=0)
