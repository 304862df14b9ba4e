from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models
from django.urls import reverse

from agents_app.models.validators import validate_secret_name
from agents_app.playbooks.models import Playbook
from agents_app.tools.models import Tool
from rules_app.delivery.selection import DEFAULT_BUDGET, DEFAULT_EXAMPLES
from runs_app.runs.records import PASSING_SCORE
from thrice.core import clock, outbound
from thrice.core.fields import Json, Line, Text, between
from thrice.core.redaction import original
from thrice.core.roles import Actor, Role
from thrice.llm.chat import ModelSettings
from thrice.llm.models import Provider

_SET_BY_THRICE = {"model", "messages", "system", "tools", "stream"}


class Agent(models.Model):
    class SelfEvaluation(models.TextChoices):
        FALLBACK = "fallback", "When nothing else scores the run"
        ALWAYS = "always", "Always"
        NEVER = "never", "Never"

    slug = Line(max_length=100, unique=True)
    provider = models.ForeignKey(Provider, models.PROTECT, related_name="agents")
    instructions = Text(blank=True)
    playbooks = models.ManyToManyField(Playbook, related_name="agents", blank=True)
    tools = models.ManyToManyField(Tool, related_name="agents", blank=True)
    paused = models.BooleanField(default=False)
    # How many of the rules' examples a run is shown. A small model may copy their content.
    max_examples = models.PositiveIntegerField(default=DEFAULT_EXAMPLES, validators=between(0, 10))
    rule_budget = models.PositiveIntegerField(default=DEFAULT_BUDGET)
    playbook_budget = models.PositiveIntegerField(default=8000, validators=[MinValueValidator(500)])
    long_term_budget = models.PositiveIntegerField(default=1000)
    notes_budget = models.PositiveIntegerField(default=600)
    # Off unless asked for, since some models refuse a request that has tools.
    memory_tools = models.BooleanField(default=False)
    # Read `shares` instead, since the memory tools make the same choice.
    shares_between_tasks = models.BooleanField(default=False)

    temperature = models.FloatField(null=True, blank=True, validators=between(0, 2))
    max_tokens = models.PositiveIntegerField(null=True, blank=True, validators=[MinValueValidator(1)])
    # Any other fields of the provider's request, such as `top_p` or `seed`.
    model_settings = Json(default=dict, blank=True)

    max_attempts = models.PositiveIntegerField(default=3, validators=between(1, 20))
    self_evaluation = Line(max_length=20, choices=SelfEvaluation.choices, default=SelfEvaluation.NEVER)
    # The model's turns in one attempt.
    max_steps = models.PositiveIntegerField(default=50, validators=between(1, 5000))
    planning = models.BooleanField(default=False)
    reflection = models.BooleanField(default=True)
    memory_size = models.PositiveIntegerField(default=3, validators=between(0, 20))
    memory_days = models.PositiveIntegerField(default=30, validators=between(1, 3650))
    evaluator_url = Line(max_length=1000, blank=True, validators=[outbound.validate_address])
    evaluator_secret_env = Line(max_length=100, blank=True, validators=[validate_secret_name])
    evaluator_threshold = models.FloatField(default=PASSING_SCORE)

    # For a whole run, and checked before each call. Steps are calls to the model, tools and the evaluator.
    budget_steps = models.PositiveIntegerField(null=True, blank=True, validators=[MinValueValidator(1)])
    budget_tokens = models.PositiveIntegerField(null=True, blank=True, validators=[MinValueValidator(1)])
    budget_seconds = models.PositiveIntegerField(null=True, blank=True, validators=[MinValueValidator(1)])

    webhook_url = Line(max_length=1000, blank=True, validators=[outbound.validate_address])
    webhook_secret_env = Line(max_length=100, blank=True, validators=[validate_secret_name])
    created_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return self.slug

    def get_absolute_url(self) -> str:
        return reverse("agent", args=[self.slug])

    @property
    def settings(self) -> ModelSettings:
        return ModelSettings(self.temperature, self.max_tokens, original(self.model_settings))

    @property
    def shares(self) -> bool:
        """Whether an admin lets one task's words reach the agent's other tasks."""
        return self.shares_between_tasks or self.memory_tools

    @property
    def actor(self) -> Actor:
        """The author of whatever the agent writes through a built-in tool."""
        return Actor(self.slug, Role.AGENT, agent=self.slug)

    def clean(self) -> None:
        if self.webhook_url and not self.webhook_secret_env:
            raise ValidationError(
                {"webhook_secret_env": "A webhook is always signed. Name its secret's variable."}
            )
        if not isinstance(self.model_settings, dict):
            raise ValidationError({"model_settings": 'Give a JSON object, such as {"top_p": 0.9}.'})
        if taken := _SET_BY_THRICE.intersection(self.model_settings):
            raise ValidationError({"model_settings": f"Thrice sets {', '.join(sorted(taken))} itself."})
