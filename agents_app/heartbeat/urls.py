from django.urls import path

from agents_app.heartbeat import views

urlpatterns = [
    path("heartbeat", views.health_page, name="heartbeat"),
    path("heartbeat/forget-dead", views.forget_dead, name="processes-forget"),
    path("heartbeat/set-aside/retry", views.retry_set_aside, name="set-aside-retry-all"),
    path("heartbeat/set-aside/<int:pk>/retry", views.retry_set_aside, name="set-aside-retry"),
    path("heartbeat/agents", views.checklist_list, name="checklists"),
    path("heartbeat/agents/<str:slug>", views.checklist_page, name="checklist"),
    path("heartbeat/agents/<str:slug>/edit", views.checklist_form, name="checklist-edit"),
    path("heartbeat/agents/<str:slug>/restore/<int:number>", views.restore, name="checklist-restore"),
]
