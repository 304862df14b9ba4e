from django.urls import path

from agents_app.playbooks import views

urlpatterns = [
    path("playbooks", views.playbook_list, name="playbooks"),
    path("new/playbook", views.playbook_form, name="playbook-new"),
    path("new/playbook/preview", views.preview, name="playbook-preview"),
    path("playbooks/<str:slug>", views.playbook_page, name="playbook"),
    path("playbooks/<str:slug>/conditions", views.conditions, name="playbook-conditions"),
    path("playbooks/<str:slug>/edit", views.playbook_form, name="playbook-edit"),
    path("playbooks/<str:slug>/restore/<int:number>", views.restore, name="playbook-restore"),
]
