"""Finding patterns."""

from rules_app.language.ngrams import rank
from rules_app.models import Pattern


def nearest(agent: str, text: str, limit: int = 3) -> list[Pattern]:
    """The agent's patterns that share most wording with a note, best first."""
    found = list(Pattern.objects.filter(agent=agent, measured=False).order_by("-data_points")[:2000])
    return [
        found[index] for index, score in rank(text, [each.text for each in found])[:limit] if score > 0.15
    ]
