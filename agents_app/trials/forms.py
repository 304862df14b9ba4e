from django import forms

from agents_app.models import Agent
from agents_app.trials.replay.plans import MOST
from rules_app.models import Suite
from thrice.core.agent_names import known_agents
from thrice.core.forms import Form, LongText
from thrice.llm.models import Provider


class TrialForm(Form):
    agent = forms.ChoiceField(required=False)
    provider = forms.ChoiceField(label="Model to try", required=False)
    suite = forms.ChoiceField(label="Tasks", required=False)
    tasks = LongText(label="Or these tasks, one on each line", rows=3, required=False)
    conversations = forms.IntegerField(
        label="Conversations, at most", min_value=2, max_value=MOST, required=False
    )
    body = LongText(required=False, strip=False)

    def offer_choices(self, *, any_agent: bool) -> None:
        suites = [(suite.name, f"Suite: {suite}") for suite in Suite.objects.order_by("name")]
        self.offer("suite", [("", "Its evidence, and past tasks"), *suites])
        slugs = known_agents() if any_agent else Agent.objects.order_by("slug").values_list("slug", flat=True)
        self.offer("agent", [(slug, slug) for slug in slugs])
        self.offer("provider", list(Provider.objects.order_by("-pk").values_list("name", "name")))
