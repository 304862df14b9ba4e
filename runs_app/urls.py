from django.urls import include, path

urlpatterns = [
    path("", include("runs_app.feedback.urls")),
    path("", include("runs_app.images.urls")),
    path("", include("runs_app.ingest.urls")),
    path("", include("runs_app.outcomes.urls")),
    path("", include("runs_app.reading.urls")),
    path("", include("runs_app.runs.urls")),
    path("", include("runs_app.sessions.urls")),
]
