from django.urls import path

from agents_app.batches import views

urlpatterns = [
    path("runs/batches/new", views.batch_form, name="batch-new"),
    path("runs/batches/<int:pk>", views.batch_page, name="batch"),
    path("runs/batches/<int:pk>/cancel", views.cancel_batch, name="batch-cancel"),
]
