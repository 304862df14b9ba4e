from django.urls import path

from runs_app.runs import views

urlpatterns = [
    path("runs", views.run_list, name="runs"),
    path("runs/export", views.export, name="runs-export"),
    path("runs/<int:pk>", views.run_page, name="run"),
    path("runs/<int:pk>/attempts/<int:attempt>", views.more_steps, name="run-steps"),
    path("runs/<int:pk>/text/<str:part>", views.whole_text, name="run-text"),
    path("runs/<int:pk>/compare", views.compare, name="run-compare"),
    path("runs/<int:pk>/verdict", views.verdict, name="run-verdict"),
    path("runs/<int:pk>/next", views.next_run, name="run-next"),
    path("reflections", views.reflection_list, name="reflections"),
]
