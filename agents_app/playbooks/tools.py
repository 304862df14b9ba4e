"""The built-in tools with which an agent reads more of a playbook, and proposes an edit."""

from typing import Any

from agents_app.models import Agent, Playbook
from agents_app.playbooks import excerpts, proposals, selectors
from agents_app.tools.built_in import BuiltIn
from runs_app.models import Run

_TEXT = {"type": "string"}


def _read(agent: Agent, run: Run, given: dict[str, Any]) -> str:
    body = selectors.body_for(run, given["playbook"])
    return excerpts.read(body, given.get("query", ""), int(given.get("section", 0)))


def _propose(agent: Agent, run: Run, given: dict[str, Any]) -> str:
    selectors.body_for(run, given["playbook"])
    edit = {name: given.get(name, "") for name in ("find", "replace", "section", "reason")}
    playbook = Playbook.objects.get(slug=given["playbook"])
    proposal = proposals.propose(agent.actor, playbook, agent.slug, run=run, **edit)
    return f"Edit {proposal.pk} waits for an admin. Until then the playbook stands as it is."


TOOLS = [
    BuiltIn(
        excerpts.READ_TOOL,
        "Read more of a playbook that you were given in part. Give a query, or a section's number.",
        {
            "properties": {"playbook": _TEXT, "query": _TEXT, "section": {"type": "integer", "minimum": 0}},
            "required": ["playbook"],
        },
        _read,
        lambda agent, run: selectors.was_cut(run),
    ),
    BuiltIn(
        "propose_playbook_edit",
        "Propose an edit of one of your playbooks, for a person to approve. `find` is the exact text to "
        "replace. Leave it out to add `replace` under the heading that `section` names.",
        {
            "properties": dict.fromkeys(("playbook", "find", "replace", "section", "reason"), _TEXT),
            "required": ["playbook", "replace", "reason"],
        },
        _propose,
        lambda agent, run: agent.memory_tools and selectors.of_agent(agent.slug).exists(),
        writes=True,
    ),
]
