from django.urls import path

from agents_app.panels import views

urlpatterns = [
    path("panels", views.panel_list, name="panels"),
    path("new/panel", views.panel_form, name="panel-new"),
    path("panels/decisions/<int:pk>", views.decision_page, name="decision"),
    path("panels/decisions/<int:pk>/cancel", views.cancel, name="decision-cancel"),
    path("panels/decisions/<int:pk>/outcome", views.record_outcome, name="decision-outcome"),
    path("panels/<str:slug>", views.panel_page, name="panel"),
    path("panels/<str:slug>/edit", views.panel_form, name="panel-edit"),
    path("panels/<str:slug>/delete", views.delete, name="panel-delete"),
    path("panels/<str:slug>/ask", views.ask, name="panel-ask"),
    path("panels/<str:slug>/trust", views.trust_page, name="panel-trust"),
    path("panels/<str:slug>/experience", views.experience_page, name="panel-experience"),
    path("panels/<str:slug>/experience/<int:pk>/remove", views.remove_experience, name="experience-remove"),
    path("agents/<str:slug>/evaluator-panel", views.set_evaluator, name="agent-evaluator-panel"),
    path("patterns/<int:pk>/opinions", views.ask_for_opinion, name="pattern-opinion"),
]
