from django.db import models

from thrice.core import clock
from thrice.core.fields import Line, Text


class Judgement(models.Model):
    """A question that `/check` put to a judge. It is kept for a day, for the report of the same work."""

    agent = Line(max_length=100)
    # The fingerprint of the question and of all that the judge was shown.
    key = Line(max_length=64, db_index=True)
    # The token that asked, which may ask only so many in an hour.
    asker = Line(max_length=200)
    # What is wrong, or "". Null until the judge has answered, and if it never did.
    problem = Text(null=True)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        indexes = [models.Index(fields=["asker", "created_at"])]
