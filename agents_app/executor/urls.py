from django.urls import path

from agents_app.executor import views

urlpatterns = [
    path("runs/new", views.run_form, name="run-new"),
    path("runs/<int:pk>/rerun", views.rerun, name="run-rerun"),
    path("runs/<int:pk>/follow-up", views.follow_up, name="run-follow-up"),
    path("runs/<int:pk>/cancel", views.cancel, name="run-cancel"),
    path("runs/<int:pk>/resume", views.resume, name="run-resume"),
]
