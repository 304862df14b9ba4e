from django.urls import path

from runs_app.ingest import views

urlpatterns = [
    path("runs/import", views.upload_form, name="upload-new"),
    path("runs/import/<int:pk>", views.upload_page, name="upload"),
]
