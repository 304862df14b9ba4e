"""Made-up likes for the demo's posts, in which one style does better, for the analysis to find."""

import random
from datetime import timedelta

from runs_app.models import Run
from runs_app.outcomes import services as outcomes
from thrice.core import clock
from thrice.core.roles import Actor

_STYLES = {"how-to": 140, "announcement": 35, "opinion": 35}


def add(actor: Actor, agent: str) -> None:
    # Imported late, since only the first start needs numpy in this process.
    from rules_app.patterns.analysis import proposals as proposing

    dice, styles = random.Random(3), list(_STYLES)
    posts = Run.objects.filter(agent=agent, rerun_of=None, created_at__lt=clock.now() - timedelta(days=1))
    for number, run in enumerate(posts.order_by("pk")):
        style = styles[number % len(styles)]
        likes = round(_STYLES[style] * dice.lognormvariate(0, 0.55))
        with clock.at(run.created_at + timedelta(days=1)):
            outcomes.record(actor, run, "likes", likes, {"style": style, "channel": run.tags})
    proposing.catch_up()
