from django.urls import path

from rules_app.rollouts import views

urlpatterns = [
    path("rules/<int:pk>/rollout", views.rollout_form, name="rule-rollout"),
    path("rules/<int:pk>/rollout/all", views.give_to_all, name="rule-rollout-all"),
    path("rules/<int:pk>/rollout/card", views.card, name="rule-rollout-card"),
    path("rules/<int:pk>/before-and-after", views.before_and_after, name="rule-before-and-after"),
]
