from django.urls import path

from runs_app.images import views

urlpatterns = [path("runs/<int:pk>/images/<slug:name>", views.image, name="run-image")]
