from django.urls import path

from agents_app.tools.limits import views

urlpatterns = [path("actions", views.action_log, name="actions")]
