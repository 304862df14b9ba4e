from django.urls import path

from runs_app.ingest import views
from runs_app.ingest.otlp.views import logs, traces

urlpatterns = [
    path("runs/import", views.upload_form, name="upload-new"),
    path("runs/import/<int:pk>", views.upload_page, name="upload"),
    path("runs/import/<int:pk>/columns", views.columns_page, name="upload-columns"),
    path("runs/import/<int:pk>/discard", views.discard, name="upload-discard"),
    path("v1/traces", traces, name="otlp-traces"),
    path("v1/logs", logs, name="otlp-logs"),
]
