from django.urls import include, path

# Forms for new things sit under /new/, so that no agent's or playbook's name is reserved.
urlpatterns = [
    path("", include("agents_app.agents.urls")),
    path("", include("agents_app.approvals.urls")),
    path("", include("agents_app.batches.urls")),
    path("", include("agents_app.executor.urls")),
    path("", include("agents_app.heartbeat.urls")),
    path("", include("agents_app.memory.urls")),
    path("", include("agents_app.notifications.urls")),
    path("", include("agents_app.panels.urls")),
    path("", include("agents_app.pipelines.urls")),
    path("", include("agents_app.playbooks.urls")),
    path("", include("agents_app.schedules.urls")),
    path("", include("agents_app.sync.urls")),
    path("", include("agents_app.tools.urls")),
    path("", include("agents_app.trials.urls")),
]
