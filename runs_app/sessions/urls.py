from django.urls import path

from runs_app.sessions import views

urlpatterns = [
    path("sessions", views.session_list, name="sessions"),
    path("sessions/<str:agent>", views.session_page, name="session"),
]
