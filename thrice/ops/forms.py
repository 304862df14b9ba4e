from django import forms

from thrice.core.forms import Form


class RetentionForm(Form):
    days = forms.IntegerField(
        label="Days to keep a trajectory", required=False, help_text="Leave it empty to keep everything."
    )
