from django.urls import path

from rules_app.trials import views

urlpatterns = [
    path("trials/suites", views.suite_list, name="suites"),
    path("trials/suites/add", views.add_tasks, name="suite-add"),
    path("trials/suites/<int:pk>", views.suite_page, name="suite"),
    path("trials/suites/<int:pk>/remove", views.remove_tasks, name="suite-remove"),
    path("trials/suites/<int:pk>/delete", views.delete_suite, name="suite-delete"),
]
