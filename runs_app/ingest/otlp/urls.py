from django.urls import path

from runs_app.ingest.otlp import views

urlpatterns = [path("v1/traces", views.traces, name="otlp-traces")]
