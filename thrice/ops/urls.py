from django.urls import path

from thrice.ops import views

urlpatterns = [
    path("people/retention", views.retention_page, name="retention"),
    path("runs/<int:pk>/erase", views.erase, name="run-erase"),
]
