from django.db import models

from thrice.core.fields import Line
from thrice.llm.models import Provider


class ReviewChoice(models.Model):
    """The review model that an admin chose for one agent, or for the workspace."""

    # Empty for the workspace, whose choice holds for each agent that has none of its own.
    agent = Line(max_length=100, blank=True, unique=True)
    # Null for no model. Removing the provider leaves none, so that no other takes its place unasked.
    provider = models.ForeignKey(Provider, models.SET_NULL, null=True, related_name="review_choices")
