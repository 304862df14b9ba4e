from django import forms

from agents_app.models import Agent
from rules_app.models import Suite
from thrice.core.forms import Form, LongText
from thrice.llm.models import Provider


class TrialForm(Form):
    agent = forms.ChoiceField(required=False)
    provider = forms.ChoiceField(label="Model to try", required=False)
    suite = forms.ChoiceField(label="Tasks", required=False)
    tasks = LongText(label="Or these tasks, one on each line", rows=3, required=False)
    body = LongText(required=False, strip=False)

    def offer_choices(self) -> None:
        suites = [(suite.name, f"Suite: {suite}") for suite in Suite.objects.order_by("name")]
        self.offer("suite", [("", "Its evidence, and past tasks"), *suites])
        self.offer("agent", list(Agent.objects.order_by("slug").values_list("slug", "slug")))
        self.offer("provider", list(Provider.objects.order_by("-pk").values_list("name", "name")))
