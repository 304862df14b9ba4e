from django.urls import path

from thrice.ops import views

urlpatterns = [
    path("people/retention", views.retention_page, name="retention"),
    path("people/forget", views.forget, name="forget"),
    path("runs/<int:pk>/erase", views.erase, name="run-erase"),
]
