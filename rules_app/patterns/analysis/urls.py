from django.urls import path

from rules_app.patterns.analysis import views

urlpatterns = [path("outcomes/analysis", views.analysis_page, name="outcomes-analysis")]
