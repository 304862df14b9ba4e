from django import forms

from thrice.core.forms import Form, LongText


class TrialForm(Form):
    agent = forms.ChoiceField(required=False)
    provider = forms.ChoiceField(label="Model to try", required=False)
    suite = forms.ChoiceField(label="Tasks", required=False)
    tasks = LongText(label="Or these tasks, one on each line", rows=3, required=False)
    body = LongText(required=False, strip=False)
