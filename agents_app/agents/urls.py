from django.urls import path

from agents_app.agents import views

urlpatterns = [
    path("agents", views.agent_list, name="agents"),
    path("new/agent", views.agent_form, name="agent-new"),
    path("agents/<str:slug>", views.agent_page, name="agent"),
    path("agents/<str:slug>/edit", views.agent_form, name="agent-edit"),
    path("agents/<str:slug>/pause", views.pause, name="agent-pause"),
    path("pause", views.pause, name="agents-pause"),
    path("models/<int:pk>/replace-scripted", views.replace_scripted, name="provider-replace-scripted"),
]
