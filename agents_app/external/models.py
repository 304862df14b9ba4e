from django.db import models

from thrice.core import clock
from thrice.core.fields import Json, Line, Tags


class Handout(models.Model):
    """A context as it was handed to an outside agent. Every run that names it gets a receipt made from it."""

    # A hash of the content, so fetching the same context again stores nothing.
    id = Line(max_length=40, primary_key=True)
    agent = Line(max_length=100)
    tags = Tags(default=list)
    # `{id, version, reason}`, with no reason for a rule that was in the prompt.
    rules = Json(default=list)
    # As in a receipt.
    rollouts = Json(default=list)
    # The rest of the receipt: playbooks, examples and so on.
    also_read = Json(default=dict)
    fetched_on = models.DateField(default=clock.today)
