from django.urls import path

from rules_app.corrections import views

urlpatterns = [
    path("runs/<int:pk>/correct", views.correct, name="run-correct"),
    path("runs/<int:pk>/correct/preview", views.preview, name="run-correct-preview"),
    path("runs/corrections/<int:pk>/edit", views.edit, name="correction-edit"),
    path("runs/corrections/<int:pk>/preview", views.preview_edit, name="correction-preview"),
    path("runs/corrections/<int:pk>/progress", views.progress, name="correction-progress"),
    path("runs/corrections/<int:pk>/remedy", views.remedy, name="correction-remedy"),
    path("runs/corrections/<int:pk>/rule", views.promote, name="correction-promote"),
    path("runs/corrections/<int:pk>/withdraw", views.withdraw, name="correction-withdraw"),
]
