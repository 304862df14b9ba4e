from django.urls import path

from rules_app.judges import views

urlpatterns = [
    path("rules/<int:pk>/agreement", views.agreement_page, name="rule-agreement"),
    path("rules/judge-tests/new", views.start, name="judge-test-start"),
    path("rules/judge-tests/<int:pk>", views.judge_test, name="judge-test"),
    path("rules/judge-tests/<int:pk>/cancel", views.cancel, name="judge-test-cancel"),
    path("rules/judge-tests/<int:pk>/resume", views.resume, name="judge-test-resume"),
]
