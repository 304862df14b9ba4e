from django.urls import path

from agents_app.trials import views

urlpatterns = [
    path("trials", views.trial_list, name="trials"),
    path("trials/new", views.trial_form, name="trial-new"),
    path("trials/<int:pk>", views.trial_page, name="trial"),
    path("trials/<int:pk>/cancel", views.cancel, name="trial-cancel"),
    path("trials/comparisons/<int:pk>/pick", views.pick, name="trial-pick"),
]
