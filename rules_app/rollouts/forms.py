from django import forms

from rules_app.rules.forms import share_field
from thrice.core.forms import Form


class RolloutForm(Form):
    share = share_field(required=True)
    version = forms.IntegerField(required=False, widget=forms.HiddenInput, min_value=0)
