from collections.abc import Collection

from rules_app.models import Judgement


def verdicts(agent: str, keys: Collection[str]) -> dict[str, str]:
    """By key, what a judge has said at `/check`. If two requests asked at once, the first one's stands."""
    given = Judgement.objects.filter(key__in=keys, agent=agent, problem__isnull=False).order_by("-pk")
    return {key: problem or "" for key, problem in given.values_list("key", "problem")}
