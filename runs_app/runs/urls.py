from django.urls import path

from runs_app.runs import views

urlpatterns = [
    path("runs", views.run_list, name="runs"),
    path("runs/filters", views.more_filters, name="runs-filters"),
    path("runs/export", views.export, name="runs-export"),
    path("runs/<int:pk>/compare", views.compare, name="run-compare"),
    path("runs/<int:pk>/verdict", views.verdict, name="run-verdict"),
    path("runs/<int:pk>/next", views.next_run, name="run-next"),
    path("reflections", views.reflection_list, name="reflections"),
]
