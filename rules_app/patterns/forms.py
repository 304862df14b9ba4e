from typing import Any

from django import forms

from thrice.core.errors import Invalid

_MOST = 2**63 - 1


class Ids(forms.TypedMultipleChoiceField):
    def valid_value(self, value: Any) -> bool:
        return bool(value.isdecimal() and len(value) < 18)


class RegroupForm(forms.Form):
    """The evidence card. `action` is for the ticked evidence, and each of the last five names one piece."""

    action = forms.CharField(required=False)
    evidence = Ids(coerce=int, required=False)
    target = forms.IntegerField(required=False, min_value=1, max_value=_MOST)
    take_out = forms.IntegerField(required=False, min_value=1, max_value=_MOST)
    count_for = forms.IntegerField(required=False, min_value=1, max_value=_MOST)
    count_against = forms.IntegerField(required=False, min_value=1, max_value=_MOST)
    accept = forms.IntegerField(required=False, min_value=1, max_value=_MOST)
    dismiss = forms.IntegerField(required=False, min_value=1, max_value=_MOST)

    def values(self) -> dict[str, Any]:
        if not self.is_valid():
            raise Invalid("Choose evidence and a pattern from those that the page shows.")
        return self.cleaned_data
