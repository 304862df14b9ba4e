from django.urls import path

from agents_app.approvals import views

urlpatterns = [path("holds/<int:pk>/result", views.give_result, name="hold-result")]
