from django.urls import path

from rules_app.checks import views

urlpatterns = [
    path("rules/<int:pk>/check", views.check_form, name="rule-check"),
    path("rules/<int:pk>/check/remove", views.remove_check, name="rule-check-remove"),
    path("runs/<int:pk>/check", views.check_of_step, name="run-check"),
]
