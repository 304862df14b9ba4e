from django.urls import path

from rules_app.review_model import views

urlpatterns = [
    path("agents/<str:slug>/reflections", views.request_reflections, name="reflections-request"),
    path("agents/<str:slug>/review-model", views.choose_agent_review_model, name="agent-review-model"),
    path("models/review", views.choose_review_model, name="review-model"),
]
