from django.urls import path

from rules_app.condition_drafts import views

urlpatterns = [
    path("rules/<int:pk>/check/draft", views.ask, name="condition-draft"),
    path("rules/<int:pk>/check/draft/progress", views.progress, name="condition-draft-progress"),
]
