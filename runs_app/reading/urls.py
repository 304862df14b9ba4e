from django.urls import path

from runs_app.reading import views

urlpatterns = [
    path("runs/<int:pk>", views.run_page, name="run"),
    path("runs/<int:pk>/attempts/<int:attempt>", views.more_steps, name="run-steps"),
    path("runs/<int:pk>/text/<str:part>", views.whole_text, name="run-text"),
    path("runs/<int:pk>/beside", views.beside, name="run-beside"),
]
