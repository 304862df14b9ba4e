from django.urls import path

from runs_app.feedback import views

urlpatterns = [path("feedback", views.feedback_list, name="feedback")]
