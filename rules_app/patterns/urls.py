from django.urls import path

from rules_app.patterns import views

urlpatterns = [
    path("patterns", views.pattern_list, name="patterns"),
    path("patterns/<int:pk>", views.pattern_page, name="pattern"),
    path("patterns/<int:pk>/regroup", views.regroup, name="pattern-regroup"),
    path("patterns/<int:pk>/reopen", views.reopen, name="pattern-reopen"),
]
