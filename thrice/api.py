"""The API's root: importing each app's routes adds them."""

from importlib import import_module

from thrice import subjects
from thrice.core.api import api

for _routes in (
    "thrice.core.people.api",
    "thrice.llm.api",
    "runs_app.api",
    "rules_app.api.runs",
    "rules_app.corrections.api",
    "rules_app.api.rules",
    "rules_app.patterns.api",
    "rules_app.api.checks",
    "rules_app.api.inbox",
    "rules_app.api.suites",
    "rules_app.api.upkeep",
    "agents_app.api.agents",
    "agents_app.api.holds",
    "agents_app.api.playbooks",
    "agents_app.api.tools",
    "agents_app.api.trials",
    "agents_app.api.runs",
):
    import_module(_routes)
subjects.load("api")

urls = api.urls
