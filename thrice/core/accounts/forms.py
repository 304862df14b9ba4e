from typing import Any

from django import forms

from thrice.core.forms import Form
from thrice.core.roles import PERSON_ROLES, Role


class PersonForm(Form):
    username = forms.CharField(max_length=150)
    role = forms.ChoiceField(choices=PERSON_ROLES, initial=Role.REVIEWER)


class TokenForm(Form):
    name = forms.CharField(
        max_length=100, help_text="What will use it. Its changes are audited under this name."
    )
    role = forms.ChoiceField(choices=Role.choices, initial=Role.AGENT)
    agent = forms.CharField(
        required=False,
        max_length=100,
        label="Only for the agent",
        help_text="With the agent role: the one agent, by its slug, that it may read and report for.",
    )


def _password(purpose: str, **kwargs: Any) -> forms.CharField:
    return forms.CharField(strip=False, widget=forms.PasswordInput({"autocomplete": purpose}), **kwargs)


class SignInForm(Form):
    username = forms.CharField(widget=forms.TextInput({"autofocus": True, "autocomplete": "username"}))
    password = _password("current-password")


class PasswordForm(Form):
    current_password = _password("current-password")
    password = _password("new-password", label="New password", help_text="At least 10 characters.")
