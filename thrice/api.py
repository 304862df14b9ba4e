"""Gathers the apps' routers."""

from thrice.core.api import api

api.add_router("", "thrice.core.accounts.api.router")
api.add_router("", "thrice.llm.api.router")
api.add_router("", "thrice.ops.api.router")
api.add_router("", "thrice.ops.reveal.api.router")
api.add_router("", "runs_app.api.router")
api.add_router("", "rules_app.api.router")
api.add_router("", "agents_app.api.router")


urls = api.urls
