from agents_app.models import Agent
from runs_app.runs import selectors as run_selectors
from thrice.core.models import Token


def grantable_agents() -> set[str]:
    """The slugs that an editor offers: of agents that are set up here, have runs, or have a token."""
    with_token = Token.objects.filter(revoked_at=None).exclude(agent="").values_list("agent", flat=True)
    return {*Agent.objects.values_list("slug", flat=True), *run_selectors.agent_slugs(), *with_token}
