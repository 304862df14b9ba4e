from django import forms

from thrice.core.forms import Form, LongText


class RetentionForm(Form):
    days = forms.IntegerField(
        label="Days to keep a trajectory", required=False, help_text="Leave it empty to keep everything."
    )


class ForgetForm(Form):
    terms = LongText(
        rows=3,
        label="What to forget",
        help_text="A name, an address, a number or a run’s user, one to a line. Letter case is ignored.",
    )

    def clean_terms(self) -> list[str]:
        return str(self.cleaned_data["terms"]).split("\n")
